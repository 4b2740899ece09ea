package api_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	_ "image/png"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	_ "golang.org/x/image/tiff"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// chart is 600x400, in squares of 100 that differ in colour and tiles of 256.
func chart(t *testing.T) []byte {
	return fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 600, Height: 400, Components: 3}, func(c, x, y int) int32 {
		return int32(chartColor(x, y)[c])
	}), "-t", "256,256", "-n", "4")
}

func chartColor(x, y int) [3]uint8 {
	return [3]uint8{uint8(x / 100 * 50), uint8(y / 100 * 80), uint8((x/100 + y/100) % 2 * 200)}
}

func (c client) iiifBase(file []byte) string {
	c.t.Helper()
	return "/iiif/3/" + as[storedImage](c.post("/v1/images", file), http.StatusCreated).ID
}

func (r reply) picture(width, height int) image.Image {
	r.t.Helper()
	picture, format, err := image.Decode(bytes.NewReader(r.status(http.StatusOK).body))
	must(r.t, err)
	equal(r.t, "Content-Type", r.Header.Get("Content-Type"), "image/"+format)
	equal(r.t, r.Request.URL.Path+": the size", picture.Bounds().Size(), image.Pt(width, height))
	return picture
}

func wantColor(t *testing.T, picture image.Image, x, y int, want [3]uint8) {
	t.Helper()
	got := color.RGBAModel.Convert(picture.At(x, y)).(color.RGBA)
	for i, v := range []uint8{got.R, got.G, got.B} {
		if math.Abs(float64(v)-float64(want[i])) > 4 {
			t.Fatalf("pixel %d,%d is %v, want %v", x, y, got, want)
		}
	}
}

// Each row of the compliance document's section 3 has a case, under its feature's name.
func TestIIIFImageParameters(t *testing.T) {
	c := start(t, servertest.Config{})
	base := c.iiifBase(chart(t))
	for _, feature := range []struct {
		name, path    string
		width, height int
		corners       [4]int // the points of the chart that show at the top left and the top right
	}{
		{"full, max, 0, default and jpg", "full/max/0/default.jpg", 600, 400, [4]int{0, 0, 599, 0}},
		{"png", "full/max/0/default.png", 600, 400, [4]int{0, 0, 599, 0}},
		{"tif", "full/max/0/default.tif", 600, 400, [4]int{0, 0, 599, 0}},
		{"color", "full/max/0/color.jpg", 600, 400, [4]int{0, 0, 599, 0}},
		{"regionByPx", "199,299,102,50/max/0/default.png", 102, 50, [4]int{199, 299, 300, 299}},
		{"regionByPx cropped", "450,350,999,999/max/0/default.png", 150, 50, [4]int{450, 350, 599, 350}},
		{"regionByPct", "pct:50,25,33.3,50/max/0/default.png", 200, 200, [4]int{300, 100, 499, 100}},
		{"regionSquare", "square/max/0/default.png", 400, 400, [4]int{100, 0, 499, 0}},
		{"sizeByW", "full/90,/0/default.png", 90, 60, [4]int{0, 0, 599, 0}},
		{"sizeByH", "full/,50/0/default.png", 75, 50, [4]int{0, 0, 599, 0}},
		{"sizeByPct", "full/pct:12.5/0/default.png", 75, 50, [4]int{0, 0, 599, 0}},
		{"sizeByConfinedWh", "full/!120,120/0/default.png", 120, 80, [4]int{0, 0, 599, 0}},
		{"sizeByWh", "full/50,300/0/default.png", 50, 300, [4]int{0, 0, 599, 0}},
		{"sizeUpscaling", "90,90,20,20/^80,/0/default.png", 80, 80, [4]int{90, 90, 109, 90}},
		{"escapes", "90%2C90%2C20%2C20/%5E80%2C/%210/default.png", 80, 80, [4]int{109, 90, 90, 90}},
		{"rotationBy90s 90", "full/max/90/default.png", 400, 600, [4]int{0, 399, 0, 0}},
		{"rotationBy90s 180", "full/max/180/default.png", 600, 400, [4]int{599, 399, 0, 399}},
		{"rotationBy90s 270", "full/max/270/default.png", 400, 600, [4]int{599, 0, 599, 399}},
		{"mirroring", "full/max/!0/default.png", 600, 400, [4]int{599, 0, 0, 0}},
		{"order of operations", "50,150,400,200/100,/!90/default.png", 50, 100, [4]int{449, 349, 449, 150}},
	} {
		t.Run(feature.name, func(t *testing.T) {
			picture := client{c.Config, t, c.base}.get(base+"/"+feature.path).picture(feature.width, feature.height)
			wantColor(t, picture, 0, 0, chartColor(feature.corners[0], feature.corners[1]))
			wantColor(t, picture, feature.width-1, 0, chartColor(feature.corners[2], feature.corners[3]))
		})
	}
	for quality, shades := range map[string][2]uint8{"gray": {38, 215}, "bitonal": {0, 255}} {
		picture := c.get(base+"/full/max/0/"+quality+".png").picture(600, 400)
		wantColor(t, picture, 150, 50, [3]uint8{shades[0], shades[0], shades[0]})
		wantColor(t, picture, 550, 350, [3]uint8{shades[1], shades[1], shades[1]})
	}
	c.get(c.iiifBase(fixture.Read(t, fixture.HTTiled))+"/full/max/0/color.jpg").picture(100, 75) // grey, but no error
}

func TestIIIFInformation(t *testing.T) {
	c := start(t, servertest.Config{})
	base := c.iiifBase(chart(t))
	r := c.get(base + "/info.json")
	info := as[struct {
		ID, Type, Protocol, Profile      string
		Width, Height, MaxWidth, MaxArea int
		Sizes                            []struct{ Width, Height int }
		Tiles                            []struct {
			Width, Height int
			ScaleFactors  []int
		}
		ExtraQualities []string
	}](r, http.StatusOK)
	if !bytes.HasPrefix(r.body, []byte(`{"@context":"http://iiif.io/api/image/3/context.json"`)) || !slices.Contains(info.ExtraQualities, "gray") {
		t.Errorf("info.json is %s", r.body)
	}
	equal(t, "the id", info.ID, c.base+base)
	equal(t, "the service", info.Type+" "+info.Protocol+" "+info.Profile, "ImageService3 http://iiif.io/api/image level2")
	equal(t, "the geometry", fmt.Sprint(info.Width, info.Height, info.Sizes, info.Tiles), "600 400 [{150 100} {300 200} {600 400}] [{256 256 [1 2 4]}]")
	c.get(fmt.Sprintf("%s/full/^%d,1/0/default.png", base, info.MaxWidth)).picture(info.MaxWidth, 1)
	c.get(fmt.Sprintf("%s/full/^%d,1/0/default.png", base, info.MaxWidth+1)).refused(400, "invalid_request", fmt.Sprint(info.MaxArea))

	for _, size := range info.Sizes {
		c.get(fmt.Sprintf("%s/full/%d,%d/0/default.jpg", base, size.Width, size.Height)).picture(size.Width, size.Height)
	}
	for _, factor := range info.Tiles[0].ScaleFactors {
		for y := 0; y < 400; y += 256 * factor {
			for x := 0; x < 600; x += 256 * factor {
				width, height := min(256*factor, 600-x), min(256*factor, 400-y)
				tile := c.get(fmt.Sprintf("%s/%d,%d,%d,%d/%d,%d/0/default.png", base, x, y, width, height, width/factor, height/factor))
				wantColor(t, tile.picture(width/factor, height/factor), 0, 0, chartColor(x, y))
			}
		}
	}

	t.Run("jsonldMediaType", func(t *testing.T) {
		const jsonLD = `application/ld+json;profile="http://iiif.io/api/image/3/context.json"`
		for accept, want := range map[string]string{
			"": jsonLD, "*/*": jsonLD, jsonLD: jsonLD, "application/json;q=0.5, application/ld+json": jsonLD,
			"application/json": "application/json", "application/ld+json;q=0.1, application/json": "application/json",
		} {
			equal(t, accept, c.send("GET "+base+"/info.json", nil, "Accept", accept).Header.Get("Content-Type"), want)
		}
	})
	t.Run("baseUriRedirect", func(t *testing.T) {
		followed := c.get(base)
		equal(t, "the status", followed.Request.Response.StatusCode, http.StatusSeeOther)
		equal(t, "the body", string(followed.body), string(r.body))
	})
}

func TestIIIFBehindAProxy(t *testing.T) {
	c := start(t, servertest.Config{Prefix: "/pictures"})
	base := c.iiifBase(fixture.Read(t, fixture.HTLossless))
	proxy := []string{"X-Forwarded-Proto", "https, http", "X-Forwarded-Host", "library.example, inner.example"}
	for _, path := range []string{base, "/pictures" + base} { // Some proxies strip the prefix.
		info := as[struct{ ID string }](c.send("GET "+path+"/info.json", nil, proxy...), http.StatusOK)
		equal(t, "the id", info.ID, "https://library.example/pictures"+base)
		links := c.send("GET "+path+"/full/97,/0/default.png", nil, proxy...).status(http.StatusOK).Header.Values("Link")
		equal(t, "the canonical link", links[1], "<"+info.ID+`/full/max/0/default.png>;rel="canonical"`)
		equal(t, "the redirect's end", c.get(path).status(http.StatusOK).Request.URL.Path, "/pictures"+base+"/info.json")
	}
}

func TestIIIFOptions(t *testing.T) {
	c := start(t, servertest.Config{})
	base := c.iiifBase(chart(t))
	const query, tile = "?window=0,1e%2B3&frame=&bands=3,2,1&t=17", "/500,200,1,1/max/0/default.png"
	id := as[struct{ ID string }](c.get(base+"/info.json"+query), http.StatusOK).ID
	equal(t, "the id", id, c.base+base+";bands=3,2,1;window=0,1000")
	usual := c.get(base + tile)
	wantColor(t, usual.picture(1, 1), 0, 0, [3]uint8{250, 160, 200})
	equal(t, "the backend", usual.Header.Get("Subband-Backend"), "cpu")
	for _, path := range []string{base + tile + query, id[len(c.base):] + tile, base + "%3Bbands%3D3%2C2%2C1;window=5,6" + tile + "?window=0,1000"} {
		r := c.send("GET "+path, nil, "If-None-Match", usual.Header.Get("ETag"))
		wantColor(t, r.picture(1, 1), 0, 0, [3]uint8{51, 41, 64})
	}
	equal(t, "the view", string(c.get(base+"/view.json?bands=2&window=auto").body), `{"bands":[2],"frame":0,"window":[0,240],"inverted":false}`+"\n")
	for query, cause := range map[string]string{
		"bands=1,2": "three", "bands=4": "no band 4", "band=1": "bands", "frame=1": "from 0 to 0", "window=9,1": "lo below hi",
		"expression=b1": "/pixels", "bands=1;frame=0": "&",
	} {
		c.get(base+tile+"?"+query).refused(400, "invalid_request", cause)
	}
}

func TestIIIFOfFilesThatNeedHints(t *testing.T) {
	c := start(t, servertest.Config{})
	stored := func(query string, file []byte) string {
		return "/iiif/3/" + as[storedImage](c.post("/v1/images?"+query, file), http.StatusCreated).ID + "/full/max/0/default.png"
	}
	floats, _ := binary.Append(nil, binary.LittleEndian, []float32{-1, 0, 3})
	wantColor(t, c.get(stored("dtype=float32", floats)).picture(3, 1), 1, 0, [3]uint8{64, 64, 64})

	file := chart(t)
	cut := stored("partial=true", file[:len(file)*3/4])
	c.get(cut).refused(422, "truncated")
	r := c.get(cut + "?partial=true")
	wantColor(t, r.picture(600, 400), 150, 50, chartColor(150, 50))
	if warnings := r.Header.Get("Subband-Warnings"); !strings.Contains(warnings, "partial") {
		t.Errorf("a partial picture has the warnings %s", warnings)
	}
}

func TestIIIFErrors(t *testing.T) {
	c := start(t, servertest.Config{})
	base := c.iiifBase(fixture.Read(t, fixture.HTLossless))
	for path, cause := range map[string]string{
		"97,0,5,5/max/0/default.jpg": "no pixel", "full/full/0/default.jpg": "max", "full/98,/0/default.jpg": "^",
		"full/max/45/default.jpg": "90", "full/max/0/grey.jpg": "gray", "full/max/0/default.gif": ".png",
	} {
		r := c.get(base + "/" + path)
		r.refused(400, "invalid_request", cause)
		equal(t, "an error's caching", r.Header.Get("ETag")+r.Header.Get("Cache-Control"), "")
	}
	for _, path := range []string{"/iiif/3/nothing", "/iiif/3/a%2Fb/info.json", "/iiif/3/nothing/full/max/0/default.jpg", base + "/full/max"} {
		c.get(path).refused(404, "not_found")
	}
}

func TestIIIFCaching(t *testing.T) {
	c := start(t, servertest.Config{})
	base := c.iiifBase(fixture.Read(t, fixture.HTLossless))
	tags := map[string]bool{}
	for _, path := range []string{"/info.json", "/full/max/0/default.jpg", "/full/max/0/default.png", "/full/50,/0/default.jpg"} {
		first := c.get(base + path).status(http.StatusOK)
		tag := first.Header.Get("ETag")
		tags[tag] = true
		again := c.send("GET "+base+path, nil, "If-None-Match", `"other", `+tag).status(http.StatusNotModified)
		for _, r := range []reply{first, again} {
			equal(t, "the headers", r.Header.Get("ETag")+r.Header.Get("Cache-Control"), tag+"public, max-age=86400")
		}
		c.send("GET "+base+path, nil, "If-None-Match", `"other"`).status(http.StatusOK)
		equal(t, "HEAD's length", c.send("HEAD "+base+path, nil).ContentLength, int64(len(first.body)))
	}
	equal(t, "distinct tags", len(tags), 4)
	equal(t, "the links", strings.Join(c.get(base+"/pct:0,0,100,100/^194,/360/default.jpg").Header.Values("Link"), " "),
		`<http://iiif.io/api/image/3/level2.json>;rel="profile" <`+c.base+base+`/full/%5E194,122/0/default.jpg>;rel="canonical"`)
	equal(t, "jobs", len(as[page](c.get("/v1/jobs"), http.StatusOK).Jobs), 0)

	c.send("DELETE "+strings.Replace(base, "/iiif/3", "/v1/images", 1), nil).status(http.StatusNoContent)
	c.send("GET "+base+"/full/max/0/default.jpg", nil, "If-None-Match", "*").refused(404, "not_found")
}

func TestIIIFNeedsTheToken(t *testing.T) {
	c := start(t, servertest.Config{Token: "sesame"})
	stored := as[storedImage](c.post("/v1/images", fixture.Read(t, fixture.HTLossless), "Authorization", "Bearer sesame"), http.StatusCreated)
	for _, path := range []string{"/info.json", "/full/max/0/default.jpg"} {
		line := "GET /iiif/3/" + stored.ID + path
		for _, wrong := range []string{"", "Bearer sesam"} {
			c.send(line, nil, "Authorization", wrong).refused(401, "unauthorized")
		}
		r := c.send(line, nil, "Authorization", "Bearer sesame").status(http.StatusOK)
		equal(t, "Cache-Control", r.Header.Get("Cache-Control"), "private, max-age=86400")
	}
}

func TestCORS(t *testing.T) {
	const viewer, stranger = "https://viewer.example", "https://stranger.example"
	for name, test := range map[string]struct {
		origins                      []string
		iiif, iiifForStranger, other string
		post                         int
	}{
		"none":  {nil, "", "", "", http.StatusForbidden},
		"named": {[]string{viewer}, viewer, "", viewer, http.StatusOK},
		"any":   {[]string{"*"}, "*", "*", "", http.StatusForbidden},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, servertest.Config{CORSOrigins: test.origins})
			file := fixture.Read(t, fixture.HTLossless)
			base := c.iiifBase(file)
			allowed := func(line, origin string) string {
				r := c.send(line, nil, "Origin", origin, "Access-Control-Request-Method", "GET")
				equal(t, "varies by origin", slices.Contains(r.Header.Values("Vary"), "Origin"), test.origins != nil)
				return r.Header.Get("Access-Control-Allow-Origin")
			}
			for _, line := range []string{"GET %s", "GET %s/info.json", "GET %s/full/max/0/default.jpg", "GET %s/bad/max/0/default.jpg", "OPTIONS %s/info.json"} {
				equal(t, line, allowed(fmt.Sprintf(line, base), viewer), test.iiif)
				equal(t, line+" for a stranger", allowed(fmt.Sprintf(line, base), stranger), test.iiifForStranger)
			}
			equal(t, "the rest of the API", allowed("GET /v1/images", viewer), test.other)
			c.post("/v1/images", file, "Origin", viewer).status(test.post)
			c.post("/v1/images", file, "Origin", stranger).status(http.StatusForbidden)
		})
	}
}
