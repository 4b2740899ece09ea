package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"image"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/testkit/buckettest"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

var (
	killItems = flag.Int("items", 600, "the items of the kill test")
	kills     = flag.Int("kills", 6, "the kills of the kill test")
	seed      = flag.Uint64("seed", 1, "the seed of kills and mutations")
)

// TestThreeNodesOnABucket has its parts share one SeaweedFS, which is slow to start.
func TestThreeNodesOnABucket(t *testing.T) {
	t.Parallel()
	s3 := buckettest.Start(t)
	onBucket := func(t *testing.T, prefix string) []string {
		flags, _, _ := cluster(t)
		return slices.Clip(append(flags, "--blob-url", s3.URL(prefix), "--import-root", s3.URL("scenes")))
	}
	t.Run("kills", func(t *testing.T) { randomKills(t, onBucket(t, "kills")) })
	t.Run("roles", func(t *testing.T) { roles(t, s3, onBucket(t, "roles")) })
}

const side = 192

// randomKills gives each item a region of its own, so that a result in the wrong place shows.
func randomKills(t *testing.T, flags []string) {
	random := rand.New(rand.NewPCG(*seed, 0))
	nodes := []*node{launch(t, command(t, flags...)), launch(t, command(t, flags...)), launch(t, command(t, flags...))}
	for _, n := range nodes {
		n.ready()
	}
	picture := fixture.Generate(fixture.Spec{Seed: 3, Width: side, Height: side})
	id := nodes[0].want(http.StatusCreated, "POST /v1/images", fixture.OpenJPEG(t, picture)).ID
	wanted, perJob, duringWork := map[string][]band{}, *killItems / *kills, 0
	for range *kills {
		body, bands := regionsJob(random, id, picture, perJob)
		job := "/v1/jobs/" + nodes[random.IntN(3)].ready().want(http.StatusAccepted, "POST /v1/jobs", body).ID
		wanted[job] = bands
		time.Sleep(time.Duration(random.IntN(perJob)) * time.Millisecond) // An item takes a few.
		victim := random.IntN(3)
		nodes[victim].stop(syscall.SIGKILL)
		if nodes[(victim+1)%3].ready().metric("subband_queued_items") > 0 {
			duringWork++
		}
		nodes[victim] = launch(t, command(t, flags...))
	}
	for job, bands := range wanted {
		checkEachItem(nodes[random.IntN(3)].ready(), job, bands)
	}
	t.Logf("%d items are right after %d kills, of which %d left items waiting", len(wanted)*perJob, *kills, duringWork)
	if duringWork == 0 {
		t.Error("no kill met any work, which proves nothing")
	}
}

func regionsJob(random *rand.Rand, id string, picture *fixture.Picture, items int) (body []byte, bands []band) {
	var inputs []string
	for range items {
		region := image.Rect(0, 0, side, side)
		region.Min.X, region.Min.Y = random.IntN(64), random.IntN(64)
		s := fixture.Summarize(fixture.Crop(picture.Bands[0], region))
		bands = append(bands, band{s.Count, s.Sum})
		inputs = append(inputs, fmt.Sprintf(`{"image": %q, "region": [%d, %d, %d, %d]}`, id, region.Min.X, region.Min.Y, region.Dx(), region.Dy()))
	}
	return []byte(`{"kind": "stats", "inputs": [` + strings.Join(inputs, ",") + `]}`), bands
}

func checkEachItem(n *node, job string, bands []band) {
	pooled, total := n.finish(job, len(bands), 0).Pooled.Bands, band{}
	lines := json.NewDecoder(bytes.NewReader(n.get(job + "/items?format=ndjson").body))
	for i, want := range bands {
		var item answer
		if must(n.t, lines.Decode(&item)); item.Index != i {
			n.t.Fatalf("item %d of %s has the index %d", i, job, item.Index)
		}
		wantBand(n.t, fmt.Sprint(job, " item ", i), item.Result.Bands, want)
		total = band{total.Count + want.Count, total.Sum + want.Sum}
	}
	if wantBand(n.t, job, pooled, total); lines.More() {
		n.t.Errorf("%s has more than its %d items", job, len(bands))
	}
}

func roles(t *testing.T, s3 *buckettest.Server, flags []string) {
	file, want := fixture.Read(t, fixture.HTLossless), firstBand(t, fixture.HTLossless)
	scenes, err := s3.Location(t, "scenes").Open()
	must(t, err)
	must(t, scenes.Put(t.Context(), "2024/a.j2c", io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file)))))

	front := start(t, append(flags, "--role", "api")...)
	id := front.want(http.StatusCreated, "POST /v1/images", []byte(`{"path": "2024"}`)).Images[0].ID
	stats, decode := front.submit("stats", id), front.submit("decode", id)
	if state := front.get(stats + "?wait=500ms").State; state != "queued" {
		t.Errorf("with no worker, the job is %s", state)
	}
	worker := start(t, append(flags, "--role", "worker")...)
	worker.want(http.StatusNotFound, "GET "+stats, nil)
	wantBand(t, "the job", front.finish(stats, 1, 0).Pooled.Bands, want)
	front.finish(decode, 1, 0)
	if !bytes.Equal(front.get(decode+"/items/0/pixels").body, front.get("/v1/images/"+id+"/pixels").body) {
		t.Error("the worker's output differs from the other node's pixels")
	}

	linked := front.want(http.StatusCreated, "POST /v1/images", []byte(`{"path": "s3://test/scenes/2024", "link": true}`)).Images[0].ID
	wantBand(t, "the job of a linked file", front.finish(front.submit("stats", linked), 1, 0).Pooled.Bands, want)
	changed := append(file[:len(file)-1:len(file)-1], 0)
	must(t, scenes.Put(t.Context(), "2024/a.j2c", io.NewSectionReader(bytes.NewReader(changed), 0, int64(len(changed)))))
	front.want(http.StatusConflict, "GET /v1/images/"+linked+"/stats", nil)
	front.want(http.StatusNoContent, "DELETE /v1/images/"+linked, nil)
	if _, err := scenes.Size(t.Context(), "2024/a.j2c"); err != nil {
		t.Errorf("deleting a linked image touched its object: %v", err)
	}

	s3.Cut()
	front.awaitReason("blob storage")
	front.want(http.StatusServiceUnavailable, "POST /v1/images", fixture.Read(t, fixture.HTTiled))
	decode = front.submit("decode", id)
	eventually(t, "the worker meets the outage", func() bool { return strings.Contains(worker.logged(), "will run again") })
	s3.Mend()
	front.awaitReason("")
	front.upload(fixture.HTTiled)
	front.finish(decode, 1, 0)

	if worker.metric("subband_cache_entries") == 0 {
		t.Fatal("the worker has cached nothing")
	}
	front.want(http.StatusNoContent, "DELETE /v1/images/"+id, nil)
	eventually(t, "the worker forgets the image", func() bool { return worker.metric("subband_cache_entries") == 0 })
	if strings.Contains(front.logged()+worker.logged(), buckettest.Secret) {
		t.Error("the bucket's secret is in a log")
	}
}

func TestLeases(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("a lease takes 15 s to run out")
	}
	type scene struct {
		slow, other *node
		job         string
	}
	// Both wait out the same lease, so they are set up together.
	var scenes [2]scene
	var releases [2]func()
	for i := range scenes {
		flags, _, blobs := cluster(t)
		slow := start(t, flags...)
		id := slow.upload(fixture.Checkerboard)
		trap := setTrap(t, blobs, id)
		job := slow.submit("stats", id, id)
		releases[i] = trap.await()
		scenes[i] = scene{slow, start(t, flags...), job}
	}
	live, frozen, want := scenes[0], scenes[1], firstBand(t, fixture.Checkerboard).times(2)

	frozen.slow.signal(syscall.SIGSTOP)
	began := time.Now()
	before := frozen.other.finish(frozen.job, 2, 0)
	t.Logf("a frozen node's items were done by another after %v", time.Since(began))
	items := frozen.other.get(frozen.job + "/items").body
	wantBand(t, "the job that was taken over", before.Pooled.Bands, want)

	releases[1]()
	frozen.slow.signal(syscall.SIGCONT)
	eventually(t, "the late node finishes", func() bool { return frozen.slow.metric("subband_items_total") > 0 })
	frozen.slow.awaitReason("")
	frozen.slow.stop(syscall.SIGTERM)
	if !bytes.Equal(frozen.other.get(frozen.job).body, before.body) || !bytes.Equal(frozen.other.get(frozen.job+"/items").body, items) {
		t.Error("the late finisher changed the job")
	}

	if state := live.other.get(live.job + "?wait=1s").State; state != "running" {
		t.Errorf("the job of a slow, live node is %s", state)
	}
	releases[0]()
	wantBand(t, "the slow job", live.other.finish(live.job, 2, 0).Pooled.Bands, want)
	if taken := live.other.metric("subband_items_total"); taken > 0 {
		t.Errorf("another node ran %v of a live node's items", taken)
	}
}
