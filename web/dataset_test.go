package web_test

import (
	"archive/tar"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

type job struct {
	ID, Kind            string
	Options             json.RawMessage
	Total, Done, Failed int
	Invalid             int
	Pooled              result
}

// names lists those of a job's items.
func (s site) names(j job) string {
	var names []string
	for _, item := range parse[struct{ Items []struct{ Name string } }](s.t, s.get("/v1/jobs/"+j.ID+"/items")).Items {
		names = append(names, item.Name)
	}
	return strings.Join(names, " ")
}

// finished gives a job that a program starts.
func (s site) finished(body string, args ...any) job {
	return parse[job](s.t, s.get("/v1/jobs/"+s.create("/v1/jobs", fmt.Appendf(nil, body, args...))+"?wait=60s"))
}

// shownJob waits for a job's page, and holds its counts to the API's.
func (b *tab) shownJob(s site) job {
	b.t.Helper()
	b.await(`$("#asked")`)
	j := parse[job](b.t, s.get("/v1"+read[string](b, `location.pathname`)+"?wait=60s"))
	b.await(`!$("#cancel") && fact("Items") == args[0] && fact("Done") == args[1] && fact("Failed") == args[2]`, j.Total, j.Done, j.Failed)
	return j
}

func (b *tab) run(s site) job {
	b.t.Helper()
	b.click("#run")
	return b.shownJob(s)
}

func (b *tab) choose(selector string, paths ...string) {
	b.t.Helper()
	b.await(`$(args[0]) && document.readyState == "complete"`, selector)
	b.do(chromedp.SetUploadFiles(chromedp.CSS(selector), paths))
}

// chooseFolder uploads files whose names all begin with one folder.
func (b *tab) chooseFolder(files map[string][]byte) {
	b.t.Helper()
	first := slices.Min(slices.Collect(maps.Keys(files)))
	folder, _, _ := strings.Cut(first, "/")
	b.choose("#folder", filepath.Join(strings.TrimSuffix(writeFiles(b.t, files)[0], first), folder))
}

func (b *tab) pick(selector, value string) {
	b.t.Helper()
	b.await(`$(args[0])?.checkVisibility() && ($(args[0]).value = args[1]) == $(args[0]).value && $(args[0]).dispatchEvent(new Event("input", {bubbles: true}))`, selector, value)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// tile is 16 by 16 pixels of one value, but for a first row of zeros.
func tile(t *testing.T, value int32) []byte {
	return fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 16, Height: 16, Depth: 8}, func(_, _, y int) int32 { return value * int32(min(y, 1)) }), "-n", "2")
}

func entriesOf(t *testing.T, archive string) (names []string) {
	for reader := tar.NewReader(strings.NewReader(archive)); ; {
		header, err := reader.Next()
		if err == io.EOF {
			return names
		}
		must(t, err)
		names = append(names, header.Name)
	}
}

func TestADataSetFromStartToFinish(t *testing.T) {
	s := start(t, servertest.Config{})
	b := openTab(t)
	b.acceptDialogs()
	dark, light := tile(t, 10), tile(t, 100)
	files := map[string][]byte{"set/a.j2k": dark, "set/twin.j2k": dark, "set/E\u0301glise.j2k": light, "set/cut.j2k": light[:len(light)-8]}

	// Identical files each count, a refused one holds nothing back, and a double click starts one job.
	b.visit(s.url + "/upload")
	b.chooseFolder(files)
	b.await(`text("#summary") == "3 stored, 1 failed" && text(".failed .state").includes("“Cut-short files: take what they hold”")`)
	b.enter("[name=percentiles]", "50, 200")
	b.click("#run")
	b.await(`text("#job-refusal").includes("percentiles has 200")`)
	b.inspect("upload")
	b.enter("[name=percentiles]", "50")
	b.enter("[name=nodata]", " 0 ")
	b.await(`[1, 2].every(() => ($("#run").disabled = false, $("#run").click(), true))`)
	first := b.shownJob(s)
	equal(t, "the jobs", len(parse[struct{ Jobs []job }](t, s.get("/v1/jobs")).Jobs), 1)
	equal(t, "the items", s.names(first), "set/E\u0301glise.j2k set/a.j2k set/twin.j2k")
	equal(t, "the options", string(first.Options), `{"nodata":0,"percentiles":[50]}`)
	equal[any](t, "the mean", first.Pooled.Bands[0]["mean"], json.Number("40"))
	b.checkTable("#pooled", first.Pooled.Bands)
	b.await(`fact("No-data value") == "0" && fact("Percentiles") == "50" && $("#pooled").compareDocumentPosition($("#items")) == Node.DOCUMENT_POSITION_FOLLOWING`)

	// Again, with band maths and zones, whose file Windows has saved. Then again, keeping those.
	const zones = `{"type": "Feature", "properties": {"crop": "rye"}, "geometry": {"type": "Polygon", "coordinates": [[[0,0],[4,0],[4,4],[0,4],[0,0]]]}}`
	b.click("#again")
	b.await(`text("#count") == "3 images" && $("[name=nodata]").value == "0"`)
	b.enter("[name=expression]", "b1 + 1")
	b.choose("[name=zones]", writeFiles(t, map[string][]byte{"fields.geojson": []byte("\uFEFF" + zones + "\r\n")})...)
	zoned := b.run(s)
	equal[any](t, "the mean of the zones", zoned.Pooled.Bands[0]["mean"], json.Number("41"))
	b.await(`fact("Band maths") == "b1 + 1" && fact("Zones").includes("crop") && (await (await fetch($("#csv").href)).text()).match(/rye/g).length == 3`)
	b.click("#again")
	b.enter("[name=nodata]", "none")
	b.click("summary")
	b.inspect("new-job")
	equal[any](t, "the count of the zones", b.run(s).Pooled.Bands[0]["count"], json.Number("48"))
	b.click("#delete")
	b.await(`location.pathname == "/jobs" && document.querySelectorAll("#jobs tbody tr").length == 2`)

	// A validation takes the files that were refused, and lists them first.
	b.visit(s.url + "/upload")
	b.chooseFolder(files)
	b.click("[value=validate]")
	verdicts := b.run(s)
	equal(t, "the verdicts", [2]int{verdicts.Done, verdicts.Invalid}, [2]int{4, 1})
	b.await(`fact("Valid") == 3 && fact("Not valid") == 1 && /cut\.j2k\s+Not valid.*\n+\w/s.test(text("#items tbody tr"))`)
	b.inspect("job-validation")

	// A search, whatever its case and accents, and its outputs.
	b.visit(s.url + "/images")
	b.await(`[...document.querySelectorAll(".stands-for")].map(e => e.innerText).join() == "2 identical files"`)
	for _, search := range []string{"ÉGLISE", "e\u0301glise", "eglise"} {
		equal(t, "the search for "+search, len(s.follow("/images?q="+search, `<b class="name" title="([^"]*)"`)), 1)
	}
	b.enter("[type=search]", "église")
	b.await(`document.querySelectorAll(".gallery li").length == 1`)
	b.click(".gallery input")
	b.enter("[type=search]", "twin")
	b.await(`text(".gallery .name") == "set/twin.j2k" && !$(".stands-for")`)
	b.click("#select-page")
	b.await(`text("#run-selected") == "Run a job on the 2 selected"`)
	b.click("#run-selected")
	b.await(`text("#count") == "2 selected"`)
	b.click("[value=transcode]")
	b.pick("[name=container]", "jph")
	b.run(s)
	equal(t, "the tar", strings.Join(entriesOf(t, s.get(read[string](b, `$("#outputs").pathname`))), " "), "set/E\u0301glise.jph set/twin.jph")
	b.await(`$("#items a[download='twin.jph']")`)
	b.save("job-transcode")

	b.visit(s.url + "/images?q=SET/")
	b.await(`$("#run-selected").hidden`)
	b.click("#run-all")
	b.await(`text("#count") == "4 images"`)
	b.click("[value=decode]")
	b.pick("[name=format]", "png")
	decoded := b.run(s)
	equal(t, "the tar", len(entriesOf(t, s.get(read[string](b, `$("#outputs").pathname`)))), 3)
	b.await(`text("h1 .badge") == "Partly failed" && text("#left-out") == "The results lack 1 of 4 items: 1 failed."`)
	if text := read[string](b, `text("#items tbody")`); forProgramsOnly.MatchString(text) || decoded.Failed != 1 {
		t.Errorf("the items read %s", text)
	}

	// A file that is refused after the job was asked for does not go unseen. Zones may be dropped with the images.
	b.visit(s.url + "/upload")
	b.await(`!$("#run").disabled`)
	b.await(`await (async dataTransfer => {
		for (const [name, content] of Object.entries(args[0])) dataTransfer.items.add(new File([Uint8Array.from(atob(content), c => c.charCodeAt(0))], name));
		$("#drop").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
		while ($("#uploads").hidden) await null;
		return $("#run").click() ?? true
	})(new DataTransfer())`, map[string][]byte{"late.zip": zipOf(t, map[string][]byte{"late.j2k": tile(t, 7), "notes.txt": []byte("No image.")}), "fields.geojson": []byte(zones)})
	b.await(`text("#job-state").includes("without the 1 that failed") && text(".failed .name") == "late.zip: notes.txt"`)
	b.click("#job-state a")
	equal[any](t, "the sum in the zone", b.shownJob(s).Pooled.Bands[0]["sum"], json.Number("84"))

	// Refused files are sent again where an option keeps them, and notes are no floats. A folder that is chosen twice counts once.
	middle := tile(t, 50)
	odd := map[string][]byte{"odd/whole.j2k": dark, "odd/cut.j2k": middle[:len(middle)-8], "odd/ones.f32": {0, 0, 0x80, 0x3F, 0, 0, 0x80, 0x3F},
		"odd/README": []byte("Some notes.\n"), "odd/fields.geojson": []byte(zones)}
	b.visit(s.url + "/upload")
	for times := 1; times <= 2; times++ {
		b.chooseFolder(odd)
		b.await(`document.querySelectorAll(".warned").length == args[0] && text("#summary") == "1 stored, 3 failed"`, times)
	}
	b.click("summary")
	b.pick("[name=partial]", "true")
	b.pick("[name=dtype]", "float32")
	kept := b.run(s)
	equal(t, "the files that are kept", fmt.Sprint(kept.Done, " ", s.names(kept)), "3 odd/cut.j2k odd/ones.f32 odd/whole.j2k")
	b.await(`text("#items").includes("mean 1, from 1 to 1") && text("#results").includes("partial In 1 item")`)

	// An image that is deleted is no failure of its jobs.
	church := s.store("set/E\u0301glise.j2k", light)
	alone := s.finished(`{"kind": "stats", "inputs": [{"image": %q}]}`, church)
	s.fetch("DELETE", "/v1/images/"+church, nil)
	b.visit(s.url + "/jobs/" + first.ID)
	b.await(`text("h1 .badge") == "Succeeded" && fact("Failed") == 0 && fact("Deleted") == 1 && text("#items .badge") == "Deleted"`)
	b.checkTable("#pooled", parse[job](t, s.get("/v1/jobs/"+first.ID)).Pooled.Bands)
	b.inspect("job-deleted")
	b.click("#again")
	b.await(`text("#count") == "2 images" && text("#chosen .notice").includes("1 item")`)
	b.visit(s.url + "/jobs")
	b.await(`text("#job-" + args[0] + " .badge") == "Results deleted" && !/failed/.test(text("#job-" + args[0]) + text("#job-" + args[1]))`, alone.ID, first.ID)
	b.save("jobs-mixed")

	b.visit(s.url + "/imgaes")
	b.await(`text("h1") == "Not Found" && text("main p").includes("/imgaes")`)
	b.inspect("not-found")
	b.checkConsole("400", "404", "415", "422")
}

func TestStacksAreOneImage(t *testing.T) {
	s := start(t, servertest.Config{})
	b := openTab(t)
	slice := func(z float64) []byte { return fixture.Slice{Z: z, Value: 1024 + int32(z)}.Bytes(t) }
	product := fixture.Product{Date: "2023-06-01", Offset: -1000}
	scene := product.Files(t)
	scene[product.Name()+"/GRANULE/G/IMG_DATA/R10m/T32_TCI_10m.jp2"] = tile(t, 1)

	// A series that comes in two parts is one, and what comes with it is no failure.
	b.visit(s.url + "/upload")
	b.chooseFolder(map[string][]byte{"ct/1": slice(1), "ct/2": slice(2), "ct/index.xml": []byte("<index/>")})
	b.await(`text(".stacked .state") == "One image, of 2 slices"`)
	b.chooseFolder(map[string][]byte{"ct/2": slice(2), "ct/3": slice(3)})
	b.await(`text(".stacked .state") == "One image, of 3 slices" && !$(".failed")`)
	series := b.run(s)
	equal(t, "the items", s.names(series), "ct")
	equal[any](t, "the mean in Hounsfield units", series.Pooled.Bands[0]["mean"], json.Number("97.5"))

	// A product counts once, from a folder or from an archive, and without its true-colour image.
	whole := parse[result](t, s.fetch("POST", "/v1/stats?store=false&expression=B08-B04", zipOf(t, scene)))
	for _, choose := range []func(){
		func() { b.chooseFolder(scene) },
		func() { b.choose("#files", writeFiles(t, map[string][]byte{"scene.zip": zipOf(t, scene)})...) },
	} {
		b.visit(s.url + "/upload")
		choose()
		b.await(`text(".stacked .state") == "One image, with the bands B04, B08, B11, SCL" && !$(".failed")`)
		b.enter("[name=expression]", "B08-B04")
		b.save("upload-product")
		equal(t, "the items", s.names(b.run(s)), product.Name())
		b.checkTable("#pooled", whole.Bands)
	}
	b.click("#again")
	b.click("[value=validate]")
	equal(t, "the files that are validated", b.run(s).Done, 5)

	const cards = `[...document.querySelectorAll(".gallery .stands-for")].map(e => e.innerText).join("; ")`
	b.visit(s.url + "/images")
	b.await(cards+` == args[0] && document.querySelectorAll(".gallery li").length == 3`, "Product: B04, B08, B11, SCL; Series of 3 slices; Series of 2 slices")
	b.click(".gallery input")
	b.await(`[...document.images].every(image => image.naturalWidth > 0)`)
	b.inspect("gallery")
	b.enter("[type=search]", "b04")
	b.await(`document.querySelectorAll(".gallery li").length == 1 && text(".gallery .name") == args[0]`, product.Name())

	// File by file, the names keep the ends that tell them apart, even on a phone.
	b.click("[name=files]")
	b.await(`document.querySelectorAll(".gallery li").length == 2 && location.search.includes("files=true")`)
	b.inspect("gallery-files")
	b.dress(phone, "light")
	b.await(`[...document.querySelectorAll(".gallery .name")].every(e => /_B04_\d+m\.jp2$/.test(e.innerText) && e.scrollWidth <= e.clientWidth)`)
	b.await(`[...document.querySelectorAll(".masthead nav a")].every((a, _, all) => a.offsetTop == all[0].offsetTop && a.getBoundingClientRect().right <= innerWidth)`)
	b.dress(desktop, "light")

	// The product and two of its bands are selected now.
	b.click("#select-page")
	b.click("#run-selected")
	equal(t, "the selection", s.names(b.run(s)), product.Name())
	b.visit(s.url + "/jobs/new")
	equal(t, "all that is stored", s.names(b.run(s)), product.Name()+" ct")
	b.checkConsole()
}
