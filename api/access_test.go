package api_test

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/server"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// exactly sends a request to the server under another name, if host is one, and follows no redirect.
func (c client) exactly(line, host, body string, headers ...string) (status int, header http.Header) {
	c.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, c.base+path, strings.NewReader(body))
	must(c.t, err)
	request.Host = host
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	must(c.t, err)
	must(c.t, response.Body.Close())
	return response.StatusCode, response.Header
}

func TestTokenAndSignIn(t *testing.T) {
	c := start(t, servertest.Config{Token: "sesame", Prefix: "/tools/sb"})
	for _, wrong := range []string{"", "Bearer", "Bearer sesam", "sesame"} {
		c.send("GET /v1/images", nil, "Authorization", wrong).refused(401, "unauthorized", "Bearer")
	}
	c.send("POST /v1/stats", unread{t}, "Expect", "100-continue").refused(401, "unauthorized")
	c.send("GET /v1/images", nil, "Authorization", "bearer sesame").status(http.StatusOK)
	c.get("/metrics").refused(401, "unauthorized")
	c.get("/healthz").status(http.StatusOK)
	c.get("/tools/sb/readyz").status(http.StatusOK)
	c.get("/tools/sb").status(http.StatusUnauthorized)

	signIn := func(token, next string) (int, http.Header) {
		return c.exactly("POST /tools/sb/signin", "", url.Values{"token": {token}, "next": {next}}.Encode(), "Content-Type", "application/x-www-form-urlencoded")
	}
	if status, header := signIn("wrong", "/"); status != http.StatusUnauthorized || header.Get("Set-Cookie") != "" {
		t.Errorf("a wrong token: %d, %v", status, header)
	}
	for next, want := range map[string]string{"/jobs?state=failed": "/jobs?state=failed", "": "/", "//example.org": "/", `/\example.org`: "/", "https://example.org/": "/"} {
		_, header := signIn("sesame", next)
		equal(t, "the way on from "+next, header.Get("Location"), "/tools/sb"+want)
	}
	_, header := signIn("sesame", "/")
	cookie, err := http.ParseSetCookie(header.Get("Set-Cookie"))
	must(t, err)
	if !cookie.HttpOnly || cookie.Path != "/tools/sb/" || strings.Contains(cookie.Value, "sesame") {
		t.Errorf("the cookie is %v", cookie)
	}
	signedIn := cookie.Name + "=" + cookie.Value
	c.send("GET /tools/sb/", nil, "Cookie", signedIn).status(http.StatusOK)
	c.send("GET /v1/images", nil, "Cookie", cookie.Name+"=9"+cookie.Value).refused(401, "unauthorized")
	c.post("/v1/images", nil, "Cookie", signedIn, "Origin", "http://localhost:1").refused(403, "forbidden")

	for _, name := range []string{fixture.Checkerboard, fixture.HTTiled} {
		r := c.post("/tools/sb/v1/images", fixture.Read(t, name), "Cookie", signedIn)
		equal(t, "Location", r.Header.Get("Location"), "/tools/sb/v1/images/"+as[storedImage](r, http.StatusCreated).ID)
	}
	if link := c.send("GET /v1/images?limit=1", nil, "Cookie", signedIn).Header.Get("Link"); !strings.HasPrefix(link, "</tools/sb/v1/images?") {
		t.Errorf("Link is %s", link)
	}
	if _, header := c.exactly("POST /signout", "", ""); !strings.Contains(header.Get("Set-Cookie"), "Max-Age=0") {
		t.Errorf("signing out sets %v", header)
	}
}

func TestOtherSites(t *testing.T) {
	const friend, stranger = "https://viewer.example", "https://stranger.example"
	c := start(t, servertest.Config{CORSOrigins: []string{friend}, Adjust: func(c *server.Config) { c.Hosts = []string{"lab.example"} }})
	for host, want := range map[string]int{"localhost:1": 200, "LOCALHOST.": 200, "app.localhost": 200, "[::1]:80": 200, "lab.example:8080": 200,
		"stranger.example": 403, "localhost.stranger.example": 403, "127.0.0.1.stranger.example": 403} {
		status, _ := c.exactly("GET /v1/images", host, "")
		equal(t, "the status for the host "+host, status, want)
	}
	for _, test := range []struct {
		headers    []string
		get, other int
	}{
		{nil, 200, 404},
		{[]string{"Origin", c.base}, 200, 404},
		{[]string{"Origin", "https://proxy.example", "Sec-Fetch-Site", "same-origin"}, 200, 404},
		{[]string{"Origin", friend, "Sec-Fetch-Site", "cross-site"}, 200, 404},
		{[]string{"Referer", friend + "/page", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "image"}, 200, 403},
		{[]string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}, 200, 403},
		{[]string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "iframe"}, 403, 403},
		{[]string{"Referer", stranger, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "image"}, 403, 403},
		{[]string{"Origin", stranger}, 403, 403},
		{[]string{"Origin", "null"}, 403, 403},
	} {
		name := strings.Join(test.headers, " ")
		equal(t, "GET with "+name, c.send("GET /v1/images", nil, test.headers...).StatusCode, test.get)
		equal(t, "POST with "+name, c.send("POST /v1/jobs/none/cancel", bytes.NewReader(nil), test.headers...).StatusCode, test.other)
	}
}
