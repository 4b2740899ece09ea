package web_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"image"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"golang.org/x/text/encoding/unicode"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// An imagePage is the page of one image, open in a tab.
type imagePage struct {
	*tab
	site site
	id   string
}

// The parts share a server and a browser, which take longer to start than most of them to run.
func TestAnImagesPage(t *testing.T) {
	s, b := start(t, servertest.Config{}), openTab(t)
	for _, part := range []struct {
		name  string
		check func(imagePage)
	}{
		{"series", checkSeriesPage}, {"colour", checkColourPage}, {"no-data", checkNodataPage}, {"product", checkProductPage}, {"zones", checkZonesPage},
		{"floats", checkFloatsPage}, {"guessed colours", checkGuessedColoursPage},
	} {
		t.Run(part.name, func(t *testing.T) {
			s.t, b.t = t, t
			part.check(imagePage{tab: b, site: s})
			b.checkConsole("400")
		})
	}
}

func (p *imagePage) open(id string) {
	p.t.Helper()
	p.id = id
	p.visit(p.site.url + "/images/" + id)
	p.settle()
}

func (p *imagePage) openStack(files map[string][]byte) {
	p.t.Helper()
	p.open(parse[struct{ Stacks []struct{ ID string } }](p.t, p.site.fetch("POST", "/v1/images", zipOf(p.t, files))).Stacks[0].ID)
}

func (p imagePage) settle() {
	p.t.Helper()
	p.await(`$("#viewer-state").hidden && $("#downloads a") && !$("[aria-busy]")`)
}

func (p imagePage) stats(query string) result {
	p.t.Helper()
	return parse[result](p.t, p.site.get("/v1/images/"+p.id+"/stats?"+query))
}

func (p imagePage) wantStatistics(query string) {
	p.t.Helper()
	p.checkTable("#statistics", p.stats(query).Bands)
}

func (p imagePage) choose(selector, value string) {
	p.t.Helper()
	p.await(`($(args[0]).value = args[1], $(args[0]).dispatchEvent(new Event("change", {bubbles: true})))`, selector, value)
}

// onScreen finds the middle of the image's pixel args[0], args[1] by what is drawn over the picture.
const onScreen = `new DOMPoint(args[0] + 0.5, args[1] + 0.5).matrixTransform($("#overlay").getScreenCTM())`

func (p imagePage) point(x, y int) {
	p.t.Helper()
	p.centre("#viewer")
	at := read[[2]float64](p.tab, `[`+onScreen+`].flatMap(at => [at.x, at.y])`, x, y)
	p.do(chromedp.MouseEvent(chromedp.MouseMoved, at[0], at[1]))
}

// wantColour waits until the screen has it at a pixel of the image.
func (p imagePage) wantColour(x, y int, rgba ...int) {
	p.t.Helper()
	p.await(`[[`+onScreen+`, $("#viewer canvas")]].every(([at, canvas]) => {
		const box = canvas.getBoundingClientRect();
		return canvas.getContext("2d").getImageData(at.x - box.x, at.y - box.y, 1, 1).data.every((v, i) => Math.abs(v - args[2][i]) <= 1)
	})`, x, y, rgba)
}

// wantHistogram checks the chart against the command that the page shows, and gives its edges.
func (p imagePage) wantHistogram() []float64 {
	p.t.Helper()
	plot := parse[struct {
		X      []float64
		Series []struct {
			Name string
			Y    []any
		}
	}](p.t, read[string](p.tab, `$("#statistics .chart").dataset.plot`))
	bands := p.repeat("#statistics", "").Bands
	for _, s := range plot.Series {
		band := bands[slices.IndexFunc(bands, func(b map[string]any) bool { return b["name"] == s.Name })]
		if counts := band["histogram"].([]any)[0].([]any); !slices.Equal(s.Y[:len(s.Y)-1], counts) {
			p.t.Errorf("%s is drawn as %v, and the API counts %v", s.Name, s.Y, counts)
		}
	}
	return plot.X
}

// wantDownload follows a link, whose file must be the API's under the link's name.
func (p imagePage) wantDownload(label, name, query string) {
	p.t.Helper()
	link := read[[2]string](p.tab, `[...document.querySelectorAll("a[download]")].filter(a => a.innerText == args[0]).flatMap(a => [a.getAttribute("href"), a.download])`, label)
	_, header, file := p.site.call("GET", link[0], nil)
	if link[1] != name || !strings.Contains(header.Get("Content-Disposition"), name) || file != p.site.get("/v1/images/"+p.id+"/pixels?"+query) {
		p.t.Errorf("%s gives %d bytes as %q, with %q", link[0], len(file), link[1], header.Get("Content-Disposition"))
	}
}

func checkSeriesPage(p imagePage) {
	files := map[string][]byte{}
	for i, slope := range []float64{1, 2, 1} {
		files[fmt.Sprint("ct/", i)] = fixture.Slice{Z: float64(i), Value: int32(1000 + 100*i), Slope: slope, Elements: [][]byte{fixture.Text(0x0008_0060, "CS", "CT")}}.Bytes(p.t)
	}
	p.openStack(files)
	jobs := p.site.get("/v1/jobs")
	p.await(`text("#question").includes("In Hounsfield units (HU)") && text("#statistics .provenance").includes("Hounsfield") && fact("Files") == 3`)
	p.click("#heat")
	p.point(3, 2)
	p.await(`text("#pointer") == "x 3, y 2 · b1 11 HU"`)

	// The pointer has not moved.
	p.do(chromedp.Focus(chromedp.CSS("#frame")), chromedp.KeyEvent(kb.ArrowRight))
	p.await(`text("#pointer") == "x 3, y 2 · b1 1,246 HU" && text("#heatmap .provenance").includes("frame 1") && text("#frame-number") == 1`)
	p.settle()
	if now := p.site.get("/v1/jobs"); now != jobs {
		p.t.Errorf("looking at an image made jobs: %s", now)
	}
	p.await(`$(".heat rect").textContent == "1,176 in 0,0,1,1"`)
	p.wantStatistics("frame=1")
	if edges := p.wantHistogram(); edges[0] != 1176 || edges[1] != 1180 {
		p.t.Errorf("values that are 2 apart have the edges %v", edges)
	}

	p.enter("#nodata", "1246"+kb.Enter)
	p.enter("#region", "2,1,8,6"+kb.Enter)
	p.enter("#low", "1200"+kb.Enter)
	p.enter("#high", "1455"+kb.Enter)
	p.click("#zoom-out")
	p.await(`location.search.includes("zoom=") && $("#overlay").viewBox.baseVal.height > 14.9`)
	seen := read[string](p.tab, `$("#overlay").getAttribute("viewBox")`)
	wantView := func(inUnits bool, nodata, low, value string) {
		p.t.Helper()
		p.await(`$("#rescale").checked == args[0] && $("#nodata").value == args[1] && $("#low").value == args[2] && $("#frame").value == 1 && $("#region").value == "2,1,8,6"`,
			inUnits, nodata, low)
		p.settle()
		query := fmt.Sprintf("frame=1&region=2,1,8,6&nodata=1135&rescale=%v", inUnits)
		p.wantStatistics(query)
		p.await(`$("[data-key=masked_pixels]").title == 1 && $(".outline").getAttribute("width") == 8 && $(".outline").checkVisibility({visibilityProperty: true}) &&
			 $(".heat rect").textContent.startsWith(args[0])`,
			map[bool]string{true: "1,212 ", false: "1,118 "}[inUnits])
		p.await(`$("#overlay").viewBox.baseVal.width.toFixed(1) == (+args[0].split(" ")[2]).toFixed(1)`, seen)
		p.wantColour(8, 5, 152, 152, 152, 255)
		p.point(8, 5)
		p.await(`text("#pointer") == "x 8, y 5 · b1 " + args[0]`, value)
	}
	wantView(true, "1246", "1200", "1,352 HU")
	p.wantDownload("NumPy", read[string](p.tab, `text("h1")`)+"_frame1_x2_y1_8x6.npy", "frame=1&region=2,1,8,6&nodata=1135")
	p.inspect("series")

	p.click("#rescale")
	wantView(false, "1135", "1112", "1,188")
	p.await(`window.sameDocument = true, history.back(), true`)
	wantView(true, "1246", "1200", "1,352 HU")
	p.await(`history.forward(), window.sameDocument`)
	wantView(false, "1135", "1112", "1,188")
	address := read[string](p.tab, `location.href`)
	p.visit(p.site.url + "/docs")
	p.await(`location.pathname != "/docs" || void history.back()`)
	wantView(false, "1135", "1112", "1,188")
	p.visit(address)
	wantView(false, "1135", "1112", "1,188")

	p.visit(p.site.url + "/images/" + p.id + "?frame=7")
	p.await(`text("#viewer-state").includes("from 0 to 2") && text("#statistics [role=alert]").includes("from 0 to 2")`)
}

func checkColourPage(p imagePage) {
	// The west is dark green, with a little texture that a stretch would blow up.
	p.open(p.site.store("scans/Map 1.jp2", fixture.OpenJPEG(p.t, fixture.Paint(fixture.Spec{Width: 64, Height: 48, Components: 3}, func(c, x, y int) int32 {
		return [][]int32{{10, 60, 20}, {250, 200, 150}}[x/32][c] + int32(y/24)
	}), "-n", "3")))
	for i, edge := range p.wantHistogram() {
		if edge != float64(10+2*i) {
			p.t.Fatalf("edge %d is %v", i, edge)
		}
	}
	const strongest = `[...document.querySelectorAll("#statistics .legend li")].map(li => li.innerText + ":" +
		[getComputedStyle(li, "::before").backgroundColor.match(/\d+/g).map(Number)].map(rgb => "RGB"[rgb.indexOf(Math.max(...rgb))])).join()`
	p.await(strongest + ` == "b1:R,b2:G,b3:B"`)
	p.await(`[$("#statistics .chart canvas")].map(c => c.getContext("2d").getImageData(0, 0, c.width, c.height).data)[0]
		.some((red, i, all) => i % 4 == 0 && all[i + 3] > 200 && red > 190 && all[i + 1] < 70)`)

	p.do(chromedp.Focus(chromedp.CSS("#viewer [role=application]")), chromedp.KeyEvent("fr"))
	p.click("#draw")
	corners := read[[4]float64](p.tab, `[[4, 8], [24, 40]].map(at => new DOMPoint(...at).matrixTransform($("#overlay").getScreenCTM())).flatMap(at => [at.x, at.y])`)
	p.do(chromedp.DragAndDropXY(corners[0], corners[1], corners[2], corners[3], 4))
	p.await(`location.search == "?region=4,8,20,32"`)
	p.settle()
	wantPNG := func(name string, rgba ...int) {
		p.t.Helper()
		p.wantColour(10, 10, rgba...)
		p.await(`await (async link => {
			const picture = await createImageBitmap(await (await fetch(link.href)).blob()), context = new OffscreenCanvas(20, 32).getContext("2d");
			context.drawImage(picture, 0, 0);
			return link.download == args[0] && picture.width == 20 && picture.height == 32 && context.getImageData(6, 2, 1, 1).data.join() == args[1].join()
		})($("#downloads [download$=png]"))`, name, rgba)
	}
	wantPNG("Map 1_x4_y8_20x32.png", 10, 60, 20, 255)
	p.wantDownload("TIFF", "Map 1_x4_y8_20x32.tif", "format=tiff&region=4,8,20,32")

	p.choose("#mode", "1")
	p.choose(".channel select", "2")
	wantPNG("Map 1_b2_x4_y8_20x32.png", 60, 60, 60, 255)
	p.choose("#mode", "3")
	wantPNG("Map 1_x4_y8_20x32.png", 10, 60, 20, 255)
	p.choose(".channel select", "3")
	wantPNG("Map 1_b3-b2-b1_x4_y8_20x32.png", 20, 60, 10, 255)
	p.await(strongest + ` == "b3:R,b2:G,b1:B"`)
}

func checkNodataPage(p imagePage) {
	p.open(p.site.store("collar.j2k", fixture.OpenJPEG(p.t, fixture.Paint(fixture.Spec{Width: 48, Height: 32, Depth: 12}, func(_, x, _ int) int32 {
		return []int32{0, 1000, 1100}[x/16]
	}), "-n", "3")))
	p.click("#stretch")
	p.await(`location.search == "?window=auto" && $("#low").value == 0`)
	p.enter("#nodata", "0"+kb.Enter)
	p.await(`$("#low").value == 1000 && $("#high").value == 1100`)
	p.wantColour(24, 9, 0, 0, 0, 255)
	p.wantColour(8, 9, 0, 0, 0, 0)
	p.wantStatistics("nodata=0")

	// The values of band maths are whole too, though only a first pass tells their range.
	p.enter("[name=expression]", "b1 + 7"+kb.Enter)
	p.wantStatistics("nodata=0&expression=b1%2B7")
	if edges := p.wantHistogram(); len(edges) != 102 || edges[0] != 1007 || edges[1] != 1008 {
		p.t.Errorf("the edges are %v", edges)
	}
	p.await(`$(".preview").naturalWidth == 48`)
	p.wantDownload("Save it as a PNG", "collar_maths.png", "format=png&window=1007,1107&nodata=0&expression=b1%2B7")
	p.enter("#low", "2000"+kb.Enter)
	p.await(`text("#viewer-state").includes("2000 and 1100") && $("#low").value == 2000 && document.querySelectorAll("#downloads a").length == 2`)
	p.click("#reset")
	p.settle()
	p.wantColour(40, 9, 255, 255, 255, 255)
}

func checkProductPage(p imagePage) {
	p.openStack(fixture.Product{Date: "2024-05-01", Offset: -1000}.Files(p.t))
	p.await(`[...$(".channel select").options].map(o => o.text).join() == "B04,B08,B11,SCL" && fact("Bands at 20 m") == "B11, SCL" && text("#statistics .provenance b") == "Reflectance"`)
	p.wantStatistics("bands=B04")
	p.wantHistogram()
	p.enter("#nodata", "0.05"+kb.Enter)
	p.wantStatistics("bands=B04&nodata=1500")
	p.enter("#nodata", kb.Backspace+kb.Enter)

	p.choose("#mode", "3")
	p.wantStatistics("bands=B04,B08,B11")
	p.point(47, 50)
	p.await(`text("#pointer") == "x 47, y 50 · B04 0.05 · B08 0.45 · B11 0.2"`)
	p.point(48, 0)
	p.await(`text("#pointer") == "x 48, y 0 · B04 no data · B08 no data · B11 no data"`)
	p.enter("[name=mask]", "SCL in (4, 5)"+kb.Enter)
	p.enter("[name=expression]", "(B08-B04)/(B08+B04)"+kb.Enter)
	p.wantStatistics(url.Values{"mask": {"SCL in (4, 5)"}, "expression": {"(B08-B04)/(B08+B04)"}}.Encode())

	p.choose("#mode", "1")
	p.choose(".channel select", "SCL")
	p.wantColour(47, 50, 93, 93, 93, 255)
	p.wantColour(48, 50, 116, 116, 116, 255)
	p.await(`!$("#viewer canvas").getContext("2d").imageSmoothingEnabled`)
}

func checkFloatsPage(p imagePage) {
	// A row of half-precision floats: NaN, 0.5, -2 and 1024.
	header := fmt.Sprintf("%-117s\n", "{'descr': '<f2', 'fortran_order': False, 'shape': (1, 4), }")
	p.open(p.site.store("halves.npy", []byte("\x93NUMPY\x01\x00\x76\x00"+header+"\x00\x7e\x00\x38\x00\xc0\x00\x64")))
	p.wantStatistics("")
	p.wantHistogram()
	for x, value := range []string{"no data", "0.5", "-2", "1,024"} {
		p.point(x, 0)
		p.await(`text("#pointer").endsWith("b1 " + args[0])`, value)
	}

	// With infinity in place of NaN, the histogram has the others, and the page has the field that its warning advises.
	p.await(`!$("[name=valid]").checkVisibility()`)
	p.open(p.site.store("infinite.npy", []byte("\x93NUMPY\x01\x00\x76\x00"+header+"\x00\x7c\x00\x38\x00\xc0\x00\x64")))
	p.await(`$("#statistics .chart") && text("#statistics .warning").includes("“Valid range: ") && $("[name=valid]").checkVisibility()`)
	edges := p.wantHistogram()
	equal(p.t, "the ends of the histogram", [2]float64{edges[0], edges[len(edges)-1]}, [2]float64{-2, 1024})
	p.await(`text("#outliers").includes("1 outlier.")`)
	p.enter("[name=valid]", "-1e38,1e38"+kb.Enter)
	p.wantStatistics("valid=-1e38,1e38")

	// One outlier does not squeeze the rest into a bin.
	ramp := fixture.Paint(fixture.Spec{Width: 16, Height: 16, Depth: 8}, func(_, x, y int) int32 { return int32(x + 16*y) })
	p.open(p.site.store("ramp.j2k", fixture.OpenJPEG(p.t, ramp, "-n", "2")))
	p.enter("[name=expression]", "b1/256+1/(b1+0.001)"+kb.Enter)
	p.await(`text("#outliers").includes("1 outlier.") && text("[data-key=max]") == "1,000"`)
	if edges := p.wantHistogram(); edges[len(edges)-1] > 2 {
		p.t.Errorf("the edges are %v", edges)
	}
	p.dress(phone, "light")
	p.await(`[$("#statistics .scroll")].every(table => table.scrollWidth <= table.clientWidth)`)
	p.dress(desktop, "light")
}

func checkGuessedColoursPage(p imagePage) {
	size := image.Pt(32, 32)
	flat := fixture.Paint(fixture.Spec{Width: size.X, Height: size.Y, Components: 3}, func(c, _, _ int) int32 { return []int32{98, 90, 201}[c] })
	tiles := fixture.Tiles(flat, size, func(tile *fixture.Picture) []byte { return fixture.OpenJPEG(p.t, tile, "-n", "3", "-mct", "0") })
	p.open(p.site.store("slide.tif", fixture.TIFF{Pages: []fixture.Page{{Size: size, TileSize: size, Tiles: tiles, Fields: map[int][]int{259: {33003}}}}}.Bytes()))
	p.wantColour(9, 9, 200, 59, 31, 255)
	p.await(`text("#statistics .warning").includes("“Colour: rgb”") && $("[name=color]").checkVisibility()`)
	p.choose("[name=color]", "rgb")
	p.wantStatistics("color=rgb")
	p.wantColour(9, 9, 98, 90, 201, 255)
	p.point(9, 9)
	p.await(`text("#pointer") == "x 9, y 9 · b1 98 · b2 90 · b3 201"`)
	p.wantDownload("NumPy", "slide.npy", "color=rgb")
}

// mapped is 96 by 80 pixels of 10 m, whose corner is at 15° east and 45.15348° north. A pixel's value is x + 100 y.
func mapped(t *testing.T) []byte {
	label := func(text string) []byte { return fixture.Box("lbl ", []byte(text)) }
	grid := `<RectifiedGrid><origin><Point srsName="EPSG:32633"><pos>500005 4999995</pos></Point></origin>
		<offsetVector>10 0</offsetVector><offsetVector>0 -10</offsetVector></RectifiedGrid>`
	picture := fixture.Paint(fixture.Spec{Width: 96, Height: 80, Depth: 16}, func(_, x, y int) int32 { return int32(x + 100*y) })
	return slices.Concat(fixture.Wrap(fixture.OpenJPEG(t, picture, "-n", "3"), fixture.Colr(fixture.Gray)),
		fixture.Box("asoc", label("gml.data"), fixture.Box("asoc", label("gml.root-instance"), fixture.Box("xml ", []byte(grid)))))
}

// wantZones checks the list against the API, and that each outline holds just the pixels that were counted.
func (p imagePage) wantZones(text, query string) {
	p.t.Helper()
	zones := p.stats("zones=" + url.QueryEscape(text) + query).Zones
	for i, z := range zones {
		if z.Bands[0]["count"] == json.Number("0") {
			p.t.Fatalf("zone %d is off the image", i)
		}
		p.await(`["count", "mean", "std", "min", "max"].every(key => $("#zones [data-zone='" + args[0] + "'] [data-key=" + key + "]")?.title == args[1][key])`, i, z.Bands[0])
		p.await(`[$("#overlay [data-zone='" + args[0] + "'] path")].every(path => {
			const dot = path.matches(".dots") && path.getBBox();
			const inside = (x, y) => (dot ? x == Math.floor(dot.x) && y == Math.floor(dot.y) : path.isPointInFill(new DOMPoint(x + 0.5, y + 0.5)));
			const values = Array.from({length: 96 * 80}, (_, i) => [i % 96, Math.floor(i / 96)]).filter(at => inside(...at)).map(([x, y]) => x + 100 * y);
			return values.length == args[1].count && values.reduce((a, b) => a + b) == args[1].sum
		})`, i, z.Bands[0])
	}
}

func checkZonesPage(p imagePage) {
	fields := `{"type": "FeatureCollection", "features": [
		{"type": "Feature", "properties": {"name": "<b>Église</b>", "crop": "=rye"}, "geometry": {"type": "Polygon", "coordinates": [
			[[15.001, 45.153], [15.007, 45.1525], [15.005, 45.148], [15.001, 45.153]], [[15.004, 45.152], [15.0052, 45.152], [15.0047, 45.1505], [15.004, 45.152]]]}},
		{"type": "Feature", "id": "mast", "geometry": {"type": "Point", "coordinates": [15.009, 45.15]}}]}`
	plots := `[[60, 50, 20, 10], {"type": "Polygon", "coordinates": [[[10.2, 10.1], [50.7, 12.4], [30.3, 70.9], [10.2, 10.1]]]}]`
	fromWindows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(fields))
	must(p.t, err)
	files := writeFiles(p.t, map[string][]byte{"broken.json": []byte(fields[:99]), "fields.geojson": fromWindows, "plots.json": []byte(plots)})
	give := func(file int) { p.do(chromedp.SetUploadFiles(chromedp.CSS("#zones-file"), files[file:file+1])) }

	p.open(p.site.store("farm.jp2", mapped(p.t)))
	give(1)
	p.wantZones(fields, "")
	p.await(`text("#zones [role=status]").includes("2 zones in longitude and latitude") && text("#zones tbody button") == "<b>Église</b>"`)
	give(0)
	p.await(`text("#zones-refusal").startsWith("broken.json: ") && $("#zones table")`)

	// The overlay's pixels are the picture's, wherever the view is.
	p.click("#zones [data-zone='1'] button")
	p.await(`location.search.includes("zone=1") && $("#overlay .chosen .dots") && $("#overlay").viewBox.baseVal.height < 40`)
	p.visit(read[string](p.tab, `location.href`))
	p.settle()
	p.wantZones(fields, "")
	mast := read[[2]int](p.tab, `[$("#overlay .chosen").getBBox()].flatMap(at => [at.x, at.y].map(Math.floor))`)
	p.point(mast[0], mast[1])
	p.await(`text("#pointer").endsWith("b1 " + text("#zones .chosen [data-key=mean]"))`)
	p.inspect("zones")

	rows, err := csv.NewReader(strings.NewReader(p.site.get(read[string](p.tab, `$("#zones [download='farm_zones.csv']").getAttribute("href")`)))).ReadAll()
	must(p.t, err)
	cell := func(column string) string { return rows[1][slices.Index(rows[0], column)] }
	if len(rows) != 3 || cell("properties.crop") != "'=rye" || cell("mean") != read[string](p.tab, `$("#zones [data-key=mean]").title`) {
		p.t.Errorf("the CSV is %q", rows)
	}

	give(2)
	p.await(`text("#zones").includes("plots.json")`)
	p.choose("[name=zones_crs]", "pixel")
	p.wantZones(plots, "&zones_crs=pixel")
	p.click("[name=all_touched]")
	p.await(`text("#zones .command").includes("all_touched")`)
	shell := exec.Command("sh", "-c", read[string](p.tab, `text("#zones .command code")`))
	shell.Dir, shell.Env = filepath.Dir(files[2]), []string{"PATH=" + filepath.Dir(fixture.Tool(p.t, "curl"))}
	output, err := shell.Output()
	must(p.t, err)
	p.await(`$("#zones [data-zone='1'] [data-key=count]").title == args[0]`, parse[result](p.t, string(output)).Zones[1].Bands[0]["count"])

	p.click("#no-zones")
	p.await(`!$("#overlay [data-zone]") && !$("#zones table") && !location.search.includes("zones")`)
	p.await(`history.back(), true`)
	p.await(`$("#overlay [data-zone]") && $("[name=all_touched]").checked`)
}

func TestAnImagesPageSaysWhatItCannotGiveWhole(t *testing.T) {
	s := start(t, servertest.Config{})
	scene := "/images/" + s.store("scene.j2k", fixture.Blank(16000, 12000, 1, 5))
	halved := fixture.OpenJPH(t, fixture.Generate(fixture.Spec{Width: 32, Height: 32, Components: 3, Subsampling: []image.Point{{1, 1}, {2, 2}, {4, 4}}}))
	uneven := "/images/" + s.store("uneven.j2c", halved)
	for path, phrases := range map[string][]string{
		scene + "/downloads":            {"values are reduced to 1/2", "PNG is reduced to 6,688 × 5,016 px", `"scene_reduced.npy"`, `"scene_reduced.png"`},
		scene + "/downloads?exact=true": {`"scene.npy"`},
		scene + "/zones?zones=0123":     {"choose their file again"},
		uneven + "/downloads?bands=2":   {"those of b2 alone", `"uneven_b2.npy"`},
	} {
		page := s.get(path)
		for _, phrase := range phrases {
			if !strings.Contains(page, phrase) {
				t.Errorf("%s lacks %q:\n%s", path, phrase, page)
			}
		}
	}
	if s.get(uneven+"/pixels?bands=2") != s.get("/v1"+uneven+"/pixels?bands=2") {
		t.Error("the download is not the band in view")
	}

	many := func(zones int) []byte { return []byte("[" + strings.Repeat("[0,0,1,1],", zones-1) + "[0,0,1,1]]") }
	if status, _, answer := s.call("POST", uneven+"/zones", many(20_001)); status != http.StatusRequestEntityTooLarge || !strings.Contains(answer, "run a job") {
		t.Errorf("too many zones: %d %s", status, answer)
	}
	zones := "?zones=" + s.create(uneven+"/zones", many(400))
	if page := s.get(uneven + "/zones" + zones); !strings.Contains(page, "the first 200") || strings.Count(page, "<path") != 400 {
		t.Errorf("400 zones have %d outlines", strings.Count(page, "<path"))
	}
	s.fetch("DELETE", "/v1"+uneven, nil)
	s.store("again", halved)
	if status, _, _ := s.call("GET", uneven+"/zones.geojson"+zones, nil); status != http.StatusNotFound {
		t.Errorf("the zones of a deleted image: %d", status)
	}
}
