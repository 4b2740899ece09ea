package api_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/subband-dev/subband/internal/server"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func (c client) signIn() string {
	_, header := c.exactly("POST /signin", "subband", "token="+c.Token, "Content-Type", "application/x-www-form-urlencoded")
	cookie, err := http.ParseSetCookie(header.Get("Set-Cookie"))
	must(c.t, err)
	return cookie.Name + "=" + cookie.Value
}

func TestSigningOutEndsTheSessionOnEveryNode(t *testing.T) {
	c := start(t, servertest.Config{Token: "sesame", Adjust: func(c *server.Config) { c.Role = server.API }}) // so that jobs wait
	other := client{c.Config, t, servertest.Start(t, c.Config)}
	ending, staying := c.signIn(), c.signIn()
	bearer := []string{"Authorization", "Bearer sesame"}
	id := as[storedImage](c.post("/v1/images", fixture.Read(t, fixture.Checkerboard), bearer...), http.StatusCreated).ID
	j := as[job](c.post("/v1/jobs", []byte(`{"kind": "stats", "inputs": [{"image": "`+id+`"}]}`), bearer...), http.StatusAccepted)

	var streams []io.Reader
	for _, path := range []string{"/live/jobs", "/v1/jobs/" + j.ID + "/events"} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, other.base+path, nil)
		must(t, err)
		request.Host = "subband"
		request.Header.Set("Cookie", ending)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer func() { _ = response.Body.Close() }()
		equal(t, "the status of "+path, response.StatusCode, http.StatusOK)
		streams = append(streams, response.Body)
	}
	c.exactly("POST /signout", "subband", "", "Cookie", ending)
	for _, stream := range streams {
		_, _ = io.Copy(io.Discard, stream) // A stream that stayed open would hang here.
	}
	status, _ := other.exactly("DELETE /v1/images/"+id, "subband", "", "Cookie", ending)
	equal(t, "the status for a copy of the cookie", status, http.StatusUnauthorized)
	status, _ = other.exactly("GET /v1/images/"+id, "subband", "", "Cookie", staying)
	equal(t, "the status for another sign-in", status, http.StatusOK)

	c.Token = "changed"
	status, _ = client{c.Config, t, servertest.Start(t, c.Config)}.exactly("GET /v1/images", "subband", "", "Cookie", staying)
	equal(t, "the status under a new token", status, http.StatusUnauthorized)
}
