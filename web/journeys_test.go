package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

type bands = []map[string]any

type result struct {
	Bands bands
	Zones []struct{ Bands bands }
}

// checkTable waits until a table's figures are those of the bands, to the last digit.
func (b *tab) checkTable(selector string, want bands) {
	b.t.Helper()
	figures := map[string][]string{}
	for _, key := range []string{"count", "sum", "mean", "std", "min", "max"} {
		for _, band := range want {
			figures[key] = append(figures[key], string(band[key].(json.Number)))
		}
	}
	b.await(`Object.entries(args[1]).every(([key, want]) => [...document.querySelectorAll(args[0] + " td[data-key=" + key + "]")]
		.map(td => Math.abs(td.innerText.replaceAll(",", "") - td.title) <= 1e-5 * Math.abs(td.title) && td.title).join() == want.join())`, selector, figures)
}

// repeat runs the command that a result shows, as a user would.
func (b *tab) repeat(selector, token string) result {
	b.t.Helper()
	shell := exec.Command("sh", "-c", read[string](b, `text(args[0] + " .command code")`, selector))
	shell.Env = []string{"PATH=" + filepath.Dir(fixture.Tool(b.t, "curl")), "SUBBAND_TOKEN=" + token}
	output, err := shell.Output()
	must(b.t, err)
	return parse[result](b.t, string(output))
}

// shade is the grey or green level on the screen, in the middle of the viewer.
const shade = `[$("#viewer canvas")].map(c => c.getContext("2d").getImageData(c.width / 2, c.height / 2, 1, 1).data[1])[0]`

func TestAFirstVisitLeadsToAPictureAndItsNumbers(t *testing.T) {
	s := start(t, servertest.Config{Token: "a token for this test", Prefix: "/lab/subband"})
	b := openTab(t)
	b.visit(s.url + "/?span=5m")
	b.enter("[name=token]", "a guess"+kb.Enter)
	b.await(`text("main [role=alert]").includes("not the token")`)
	b.inspect("signin")
	b.enter("[name=token]", s.token+kb.Enter)
	b.await(`location.search == "?span=5m" && text("#connection") == "Live" && text("#samples .figure") == "0 samples/s"`)
	b.checkConsole("401")
	b.inspect("welcome")

	b.click("#welcome [data-sample]")
	b.await(`text("h1") == "sample-islands.j2c"`)
	image := "/v1/images/" + filepath.Base(read[string](b, `location.pathname`))
	stats := func(query string) result { return parse[result](t, s.get(image+"/stats?"+query)) }
	b.checkTable("#statistics", stats("").Bands)
	b.await(`$("#statistics .chart canvas") && $("#viewer-state").hidden`)
	// The sample fills a sixteenth of its 16 bits, so it would be all but black without a window.
	b.await(shade + ` > 60 && $("#high").value < 4096`)

	fitted := read[float64](b, `parseFloat(text("#zoom"))`)
	b.click("#zoom-in")
	b.await(`Math.abs(parseFloat(text("#zoom")) - 2 * args[0]) < 1`, fitted)
	b.await(`await new Promise(still => { const was = text("#zoom"); setTimeout(() => still(was == text("#zoom")), 300) })`)

	x, y := b.centre("#viewer")
	b.do(chromedp.MouseEvent(chromedp.MouseMoved, x+30, y-20))
	b.await(`text("#pointer").includes("b3")`)
	readout := read[string](b, `text("#pointer")`)
	var column, row int
	_, err := fmt.Sscanf(readout, "x %d, y %d", &column, &row)
	must(t, err)
	for _, band := range stats(fmt.Sprintf("region=%d,%d,1,1", column, row)).Bands {
		if !strings.Contains(strings.ReplaceAll(readout, ",", "")+" ", fmt.Sprintf("%s %s ", band["name"], band["min"])) {
			t.Errorf("the pointer shows %q, and the API %v", readout, band)
		}
	}

	b.click("#draw")
	b.do(chromedp.DragAndDropXY(x-150, y-100, x+150, y+100, 4))
	b.await(`$("#viewer .outline:not([hidden])") && $("#draw").ariaPressed == "false"`)
	region, scale := read[string](b, `$("#region").value`), 100/(2*fitted)
	for i, want := range []float64{768 - 150*scale, 512 - 100*scale, 300 * scale, 200 * scale} {
		if got := parse[[]float64](t, "["+region+"]")[i]; got < want-3 || got > want+3 {
			t.Errorf("the region is %s, but its number %d should be near %.0f", region, i, want)
		}
	}
	b.checkTable("#statistics", stats("region="+region).Bands)
	b.checkTable("#statistics", b.repeat("#statistics", s.token).Bands)

	b.click("#grid-form button")
	b.await(`$("#heatmap .heat")`)
	cells := b.repeat("#heatmap", s.token).Zones
	b.await(`document.querySelectorAll(".heat rect").length == args[0] && Math.abs(parseFloat($(".heat rect").textContent.replace(",", "")) - args[1]) < 0.01`,
		len(cells), cells[0].Bands[0]["mean"])
	b.inspect("image")

	const expression, mask = "(b2 - b1)/(b2+b1)", "b1 > 500 && b3 < 2000"
	b.enter("[name=mask]", mask)
	b.enter("[name=expression]", expression+kb.Enter)
	b.checkTable("#statistics", stats(url.Values{"region": {region}, "expression": {expression}, "mask": {mask}}.Encode()).Bands)
	b.checkTable("#statistics", b.repeat("#statistics", s.token).Bands)
	b.await(`$(".preview").naturalWidth > 0 && text("#heatmap code").includes(args[0])`, expression)
	b.await(`(await Promise.all([...document.querySelectorAll("#numbers a[download]")].map(a => fetch(a.href)))).filter(r => r.ok).length == 4`)
	b.save("maths")
	b.enter("[name=expression]", "b7"+kb.Enter)
	b.await(`text("#statistics [role=alert]").includes("b7")`)

	b.enter("#high", "60000"+kb.Tab)
	b.await(shade + ` < 20 && $("#high").value == 60000`)

	b.visit(s.url + "/devices")
	b.await(`text("#connection") == "Live"`)
	stats("")
	hits := parse[struct {
		Devices []struct{ Cache struct{ Hits int } }
	}](t, s.get("/v1/devices")).Devices
	b.await(`fact("Hits") == args[0] && text(".cache .name") == "sample-islands.j2c"`, hits[len(hits)-1].Cache.Hits)
	before := read[int](b, `Number(fact("Hits"))`)
	stats("")
	b.await(`fact("Hits") > args[0]`, before)
	b.inspect("devices")

	b.click("#theme")
	b.visit(s.url + "/docs")
	b.await(`getComputedStyle(document.body).colorScheme == "dark"`)
	b.click("#theme")
	b.click("summary")
	b.await(`text("#statsOfFile").includes("percentiles")`)
	b.inspect("docs")

	b.visit(s.url + strings.TrimPrefix(image, "/v1"))
	b.checkTable("#statistics", stats("").Bands)
	b.await(`$("#viewer-state").hidden`)
	b.checkConsole()
	b.acceptDialogs()
	b.click("#delete")
	b.await(`text("#gallery h2") == "No images yet"`)
	b.save("gallery-empty")
}

func writeFiles(t *testing.T, files map[string][]byte) (paths []string) {
	folder := t.TempDir()
	for name, content := range files {
		paths = append(paths, filepath.Join(folder, name))
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(folder, name), content, 0o644))
	}
	slices.Sort(paths)
	return paths
}

func TestUploadsLeadToJobs(t *testing.T) {
	database := postgrestest.Database(t)
	s := start(t, servertest.Config{DatabaseURL: database})
	b := openTab(t)
	b.visit(s.url + "/upload")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#files"), writeFiles(t, map[string][]byte{hostileName: fixture.Read(t, fixture.ClassicLossless)})))
	b.await(`text("h1") == args[0] && document.title.startsWith(args[0]) && $("#viewer-state").hidden && $("#statistics table")`, hostileName)

	files := map[string][]byte{"a.j2c": fixture.Read(t, fixture.HTLossless), "b.jph": fixture.Read(t, fixture.HTTiled)}
	b.visit(s.url + "/upload")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#folder"), []string{filepath.Dir(writeFiles(t, files)[0])}))
	b.await(`text("#summary") == "2 stored"`)
	b.checkConsole()

	b.visit(s.url + "/upload")
	b.await(`[new DataTransfer()].map(dataTransfer => {
		dataTransfer.items.add(new File([Uint8Array.from(atob(args[0]), c => c.charCodeAt(0))], "dropped.j2c"));
		dataTransfer.items.add(new File(["These are notes, and no image."], args[1]));
		return !$("#drop").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}))
	})[0]`, fixture.Read(t, fixture.HTLossy), hostileName)
	_, refusal := s.callWith(http.Header{"Subband-Page": {"true"}}, "POST", "/v1/images", []byte("These are notes, and no image."))
	b.await(`text("#summary") == "1 stored, 1 failed" && text(".failed .name") == args[0] && text(".failed .state") == args[1] && $(".stored progress").value == 1`,
		hostileName, parse[struct{ Detail string }](t, refusal).Detail)
	b.checkConsole("415")
	b.click(".stored .name")
	b.await(`text("h1") == "dropped.j2c" && $("#viewer-state").hidden && $("#statistics table")`)

	sample := s.store("sample-islands.j2c", []byte(s.get("/assets/sample.j2c")))
	b.visit(s.url + "/images")
	b.await(`[...document.querySelectorAll(".thumbnail img")].filter(image => image.naturalWidth > 0).length == 5`)
	b.enter("[type=search]", "ONERROR")
	b.await(`document.querySelectorAll(".gallery li").length == 1 && text(".gallery .name") == args[0] && location.search == "?q=ONERROR"`, hostileName)

	// Only a job's first chunk runs, so that it is caught halfway on a machine of any speed.
	postgrestest.Exec(t, database, `CREATE FUNCTION postpone() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.scheduled_at = now() + ''1 day''; RETURN NEW; END';
		CREATE TRIGGER postpone BEFORE INSERT ON river_job FOR EACH ROW WHEN ((NEW.args->>'from')::int > 0) EXECUTE FUNCTION postpone()`)
	long := s.submit("stats", slices.Repeat([]string{s.store("a.j2c", files["a.j2c"])}, 600)...)
	b.visit(s.url + "/jobs/" + long)
	b.await(`text("h1 .badge") == "Running" && /\d items\/s/.test(fact("Rate")) && /\d/.test(fact("Time left")) && $("progress").value > 0`)
	b.save("job-running")
	b.click("#cancel")
	b.await(`text("h1 .badge") == "Cancelled" && !$("#cancel")`)
	if state := parse[struct{ State string }](t, s.get("/v1/jobs/"+long)).State; state != "cancelled" {
		t.Errorf("the job is %s", state)
	}

	failing := s.submit("stats", sample, "missing")
	b.visit(s.url + "/jobs/" + failing)
	b.await(`fact("Done") == 1 && /^1\s+missing\s+Failed\s+not_found no image has/.test(text("#items tbody tr"))`)
	b.inspect("job")
	b.visit(s.url + "/jobs")
	b.inspect("jobs")
	b.click(`[href="/jobs?state=cancelled"]`)
	b.await(`document.querySelectorAll("#jobs tbody tr").length == 1 && $("#job-" + args[0])`, long)

	b.visit(s.url + "/")
	b.await(`text("#errors .legend").includes("unsupported_format × 2") && text("#errors .legend").includes("not_found")`)
	b.await(`/\d [mµ]?s$/.test(text("#latency .figure")) && text("#share").includes("On the CPU: 100%") && document.querySelectorAll(".chart canvas").length == 11`)
	b.inspect("overview")
	b.checkConsole()
}

func TestALostConnectionIsShownAndRecovers(t *testing.T) {
	database := postgrestest.Database(t)
	s := start(t, servertest.Config{DatabaseURL: database})
	target, err := url.Parse(s.url)
	must(t, err)
	var down atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() && r.URL.Path != "/upload" && !strings.HasPrefix(r.URL.Path, "/assets/") {
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	b := openTab(t)

	b.visit(proxy.URL + "/jobs")
	b.await(`text("#connection") == "Live" && text("main h2") == "No jobs yet"`)
	down.Store(true)
	proxy.CloseClientConnections()
	b.await(`text("#connection") == "Offline" && text("#trouble").includes("lost")`)
	b.save("offline")
	job := s.submit("stats", "missing")
	down.Store(false)
	b.await(`text("#connection") == "Live" && $("#trouble").hidden && $("#job-" + args[0])`, job)

	postgrestest.Exec(t, database, "ALTER TABLE items RENAME TO away")
	b.await(`text("#connection") == "Stalled" && text("#trouble").includes("database") && $("#jobs")`)
	b.visit(proxy.URL + "/jobs")
	b.await(`text("h1") == "Service Unavailable"`)
	postgrestest.Exec(t, database, "ALTER TABLE away RENAME TO items")
	b.await(`text("#connection") == "Live" && $("#job-" + args[0])`, job)

	// This page's stream never began, and its upload goes again by itself.
	down.Store(true)
	b.visit(proxy.URL + "/upload")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#files"), writeFiles(t, map[string][]byte{"late.j2c": fixture.Read(t, fixture.HTLossless)})))
	b.await(`text("#connection") == "Offline" && text(".failed .state").includes("cannot be reached")`)
	down.Store(false)
	b.await(`text("h1") == "late.j2c"`)
}

func TestFramesAndTheFilesOwnUnits(t *testing.T) {
	corpus := fixture.WholeCorpus(t)
	s := start(t, servertest.Config{})
	b := openTab(t)
	open := func(name string) (stats string) {
		entry := corpus[slices.IndexFunc(corpus, func(e fixture.Entry) bool { return filepath.Base(e.File) == name })]
		id := s.store(name, entry.Read(t))
		b.visit(s.url + "/images/" + id)
		b.await(`$("#viewer-state").hidden`)
		return "/v1/images/" + id + "/stats"
	}

	stats := open("emri_small_jpeg_2k_lossless.dcm")
	b.checkTable("#statistics", parse[result](t, s.get(stats+"?frame=0")).Bands)
	b.do(chromedp.Focus(chromedp.CSS("#frame")), chromedp.KeyEvent(kb.End))
	b.checkTable("#statistics", parse[result](t, s.get(stats+"?frame=9")).Bands)
	b.await(`performance.getEntriesByType("resource").some(r => /;frame=9.*default\.png/.test(r.name))`)
	b.save("frames")

	stats = open("CTImage_J2KR.dcm")
	b.checkTable("#statistics", parse[result](t, s.get(stats+"?rescale=true")).Bands)
	hounsfield := read[float64](b, `$("#low").valueAsNumber`)
	b.click("#rescale")
	b.checkTable("#statistics", parse[result](t, s.get(stats)).Bands)
	b.await(`$("#low").valueAsNumber == args[0] + 1024`, hounsfield)
	b.save("rescale")
	b.checkConsole()
}
