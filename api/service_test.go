package api_test

import (
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func TestRoutesAndStatus(t *testing.T) {
	c := start(t, servertest.Config{})
	c.get("/v1/nothing").refused(404, "not_found", "/v1/stats")
	c.get("/assets/nothing").refused(404, "not_found")
	c.send("BREW /v1/nothing", nil).refused(404, "not_found")
	r := c.send("PUT /v1/images", nil)
	r.refused(405, "invalid_request", "POST")
	equal(t, "Allow", r.Header.Get("Allow"), "GET, HEAD, POST")
	c.send("HEAD /healthz", nil).status(http.StatusOK)
	c.post("/v1/stats", nil, "Origin", "https://example.com").refused(403, "forbidden")

	devices := as[struct {
		Devices []struct{ Kind, Health string }
	}](c.get("/v1/devices"), http.StatusOK).Devices
	equal(t, "the last device", devices[len(devices)-1].Kind, "cpu")
}

func TestALostBlobIsUnavailableAndFailsAlone(t *testing.T) {
	c := start(t, servertest.Config{})
	lost := c.upload(fixture.HTTiled)
	must(t, os.Truncate(c.blobs()[0], 100))
	c.get("/v1/images/"+lost+"/stats").refused(500, "storage_damaged", "size")
	must(t, os.Remove(c.blobs()[0]))
	c.get("/v1/images/"+lost+"/stats").refused(503, "unavailable")
	j := c.finish(c.submit("stats", nil, object{"image": lost}, object{"image": c.upload(fixture.Checkerboard)}), "succeeded", 1, 1)
	equal(t, "the item's error", c.items(j)[0].Error.Code, "unavailable")

	c.post("/v1/images", fixture.Read(t, fixture.HTTiled)).status(http.StatusOK) // mends it
	c.get("/v1/images/" + lost + "/stats").status(http.StatusOK)
}

func TestOutages(t *testing.T) {
	c := start(t, servertest.Config{})
	file := fixture.Read(t, fixture.Checkerboard)
	must(t, os.Rename(c.BlobFolder, c.BlobFolder+".away"))
	c.get("/readyz").refused(503, "unavailable", "blob storage")
	c.post("/v1/stats", file).refused(503, "unavailable")
	must(t, os.Rename(c.BlobFolder+".away", c.BlobFolder))

	postgrestest.Exec(t, c.DatabaseURL, "ALTER TABLE items ADD CONSTRAINT broken CHECK (false)")
	c.post("/v1/stats", file).refused(503, "unavailable")
	c.wantEmpty()
	postgrestest.Exec(t, c.DatabaseURL, "ALTER TABLE items DROP CONSTRAINT broken")
	c.post("/v1/stats", file).status(http.StatusOK)
}

func TestTwoNodesShareTheWork(t *testing.T) {
	first := start(t, servertest.Config{})
	second := client{first.Config, t, servertest.Start(t, first.Config)}
	const n = 3000
	id := first.upload(fixture.Checkerboard)
	j := second.finish(first.submit("stats", nil, slices.Repeat([]object{{"image": id}}, n)...), "succeeded", n, 0)
	equal(t, "pooled count", j.Pooled.Bands[0].Count, n*4096)
	second.send("DELETE /v1/images/"+id, nil).status(http.StatusNoContent)
	first.get("/v1/images/"+id+"/pixels").refused(404, "not_found")
}
