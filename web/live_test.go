package web_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// plotted gives an expression plot(panel), with its x and each series' y, and total(panel) of a rate.
const plotted = `((plot, total) => %s)(
	id => JSON.parse($("#" + id + " .chart").dataset.plot),
	id => JSON.parse($("#" + id + " .chart").dataset.plot).series[0].y.reduce((sum, y) => sum + 2 * y, 0))`

func withPlots(expression string) string { return fmt.Sprintf(plotted, expression) }

type jobProgress struct {
	State  string
	Done   int
	Pooled struct{ Bands []struct{ Count int64 } }
}

// A sighting is a job's Done at some moment between two others.
type sighting struct {
	after, before time.Time
	done          int
}

// doneAt bounds a job's Done at a moment that its sightings surround.
func doneAt(sightings []sighting, at time.Time) (least, most float64) {
	earlier := slices.IndexFunc(sightings, func(s sighting) bool { return s.before.After(at) }) - 1
	later := slices.IndexFunc(sightings, func(s sighting) bool { return s.after.After(at) })
	return float64(sightings[earlier].done), float64(sightings[later].done)
}

func (s site) devices() []backend.Device {
	return parse[struct{ Devices []backend.Device }](s.t, s.get("/v1/devices")).Devices
}

func TestTheOverviewAndDevicesAreTrueWhileWorkRuns(t *testing.T) {
	database := postgrestest.Database(t)
	s := start(t, servertest.Config{DatabaseURL: database})
	b := openTab(t)
	sample := []byte(s.get("/assets/sample.j2c"))
	image := s.store("sample.j2c", sample)
	b.visit(s.url + "/")
	b.await(withPlots(`text("#connection") == "Live" && plot("queue").series[0].y.at(-1) === 0 && plot("queue").series[0].y[0] === null`))

	job := s.submit("stats", slices.Repeat([]string{image}, 50_000)...)
	checkRunningJob(s, b, job)
	kept := parse[jobProgress](t, s.fetch("POST", "/v1/jobs/"+job+"/cancel", nil))
	if kept.State != "cancelled" || kept.Done == 0 {
		t.Fatalf("the job ended as %+v", kept)
	}
	checkWaitingRequest(s, b)

	// What was cancelled counts for nothing, and a validation counts whether it is a request or an item.
	s.fetch("POST", "/v1/validate", sample)
	s.get("/v1/jobs/" + s.submit("validate", image) + "?wait=60s")
	s.get("/v1/images/" + image + "/stats?backend=gpu&reduce=3")
	items, each := int64(kept.Done+3), 3*kept.Pooled.Bands[0].Count/int64(kept.Done)
	b.await(withPlots(`[total("items"), total("samples"), total("bytes")].every((sum, i) => Math.abs(sum / args[i] - 1) < 1e-8)`),
		items, (items-1)*each+each/64, items*int64(len(sample)))

	devices := s.devices()
	var hits, lookups, bytes int64
	for _, d := range devices {
		hits, lookups, bytes = hits+d.Cache.Hits, lookups+d.Cache.Hits+d.Cache.Misses+d.Cache.Bypasses, bytes+d.Cache.HostBytes+d.Cache.DeviceBytes
	}
	b.await(`text("#hits .small").replaceAll(",", "") == args[0] && Math.abs(parseFloat(text("#hits .figure")) - args[1]) < 0.06`,
		fmt.Sprintf("%d hits in %d lookups", hits, lookups), 100*float64(hits)/float64(lookups))
	b.await(withPlots(`plot("cache").series.reduce((sum, s) => sum + s.y.at(-1), 0) == args[0] && plot("cache").series[0].y.at(-1) > 0 &&
		Math.abs(parseFloat(text("#cache .figure")) * 1024 ** " KMG".indexOf(text("#cache .figure").at(-3)) / args[0] - 1) < 0.01`), bytes)

	// A process that has died leaves its last report, and no session.
	postgrestest.Exec(t, database, "INSERT INTO nodes SELECT gen_random_uuid(), 'the dead one', devices, now() FROM nodes")
	b.visit(s.url + "/devices")
	b.await(`text("#device-0-0 .badge") == "Healthy" && text("#device-1-0 .badge") == "Offline" && !$("#device-1-0 .cache")`)
	checkKernels(b, devices[0])
	b.inspect("devices-busy")
	b.checkConsole()
}

// recentSteps are the last that the overview has, with the rate that it shows for them.
type recentSteps struct {
	Rate, End    float64
	Rates, Queue []*float64
}

func readRecentSteps(b *tab, steps int) recentSteps {
	return parse[recentSteps](b.t, read[string](b, withPlots(`[plot("items").series[0].y.findLastIndex(y => y !== null) + 1].map(end => JSON.stringify({
		rate: parseFloat(text("#items .figure").replaceAll(",", "")), end: plot("items").x[end - 1] + 2,
		rates: plot("items").series[0].y.slice(end - args[0], end), queue: plot("queue").series[0].y.slice(end - args[0], end)}))[0]`), steps))
}

// checkRunningJob waits until the job has run through all that the overview calls "now", and compares their rates.
func checkRunningJob(s site, b *tab, job string) {
	const steps, step = 3, 2 * time.Second
	var sightings []sighting
	sight := func() {
		after := time.Now()
		done := parse[jobProgress](s.t, s.get("/v1/jobs/"+job)).Done
		sightings = append(sightings, sighting{after, time.Now(), done})
	}
	sight()
	var shown recentSteps
	begin := func() time.Time { return time.Unix(int64(shown.End), 0).Add(-steps * step) }
	for nextLook := time.Now().Add(steps * step); !begin().After(sightings[0].before); sight() {
		if time.Sleep(50 * time.Millisecond); time.Since(sightings[0].before) > patience {
			s.t.Fatalf("the overview stands at %+v", shown)
		}
		if time.Now().After(nextLook) {
			shown, nextLook = readRecentSteps(b, steps), time.Now().Add(step/8)
		}
	}
	firstLeast, firstMost := doneAt(sightings, begin())
	lastLeast, lastMost := doneAt(sightings, begin().Add(steps*step))
	least, most := (lastLeast-firstMost)/(steps*step).Seconds(), (lastMost-firstLeast)/(steps*step).Seconds()
	s.t.Logf("the overview shows %v items/s, and the job made %.1f to %.1f", shown.Rate, least, most)
	if shown.Rate < 0.8*least || shown.Rate > 1.2*most || least <= 0 {
		s.t.Error("the overview's rate is not within 20% of the job's")
	}
	for i := range steps {
		if rate := shown.Rates[i]; rate == nil || *rate == 0 {
			s.t.Errorf("step %d of the running job has no items", i)
		}
		if depth := shown.Queue[i]; depth != nil && (*depth < float64(50_000-sightings[len(sightings)-1].done) || *depth > 50_000) {
			s.t.Errorf("step %d has %v items in the queue", i, *depth)
		}
	}
	if !slices.ContainsFunc(shown.Queue, func(depth *float64) bool { return depth != nil }) {
		s.t.Error("the queue was never read")
	}
}

// checkWaitingRequest asks what takes minutes, and leaves once the overview has shown it.
func checkWaitingRequest(s site, b *tab) {
	slow := s.store("blank.j2c", fixture.Blank(1<<16, 1<<18, 2, 5))
	ctx, leave := context.WithCancel(s.t.Context())
	defer leave()
	for _, path := range []string{"/v1/images/" + slow + "/stats?", "/images/" + slow + "/statistics?exact=true&"} {
		request, err := http.NewRequestWithContext(ctx, "GET", s.url+path+"expression=sqrt(b1)/b2", nil)
		must(s.t, err)
		go func() {
			if response, err := http.DefaultClient.Do(request); err == nil {
				_ = response.Body.Close() // The wait below tells.
			}
		}()
	}
	b.await(withPlots(`text("#queue .figure") == "2" && text("#queue .small") == "0 items of jobs, and 2 requests" && plot("queue").series[1].y.includes(2)`))
	leave()
	b.await(`text("#queue .figure") == "0"`)
}

func checkKernels(b *tab, d backend.Device) {
	if len(d.Kernels) == 0 {
		if d.Kind == "software" {
			b.t.Error("the software adapter's kernels are not timed")
		}
		b.await(`text("#device-0-0").includes("Kernels are timed on")`)
		return
	}
	rows := read[[][]string](b, `[...document.querySelectorAll("#device-0-0 .kernels tr")].map(row => [...row.cells].map(cell => cell.innerText))`)
	if len(rows) != len(d.Kernels) {
		b.t.Fatalf("the page has the kernels %v, and the API %v", rows, d.Kernels)
	}
	for i, kernel := range d.Kernels {
		var shown float64
		var unit string
		_, err := fmt.Sscan(rows[i][1], &shown, &unit)
		shown *= map[string]float64{"s": 1, "ms": 1e-3, "µs": 1e-6}[unit]
		if err != nil || rows[i][0] != kernel.Name || math.Abs(shown-kernel.Seconds) > 0.01*kernel.Seconds {
			b.t.Errorf("the page has %v, and the API %v", rows[i], kernel)
		}
	}
}
