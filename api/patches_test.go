package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/server"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func (c client) patches(options object, inputs ...object) reply {
	c.t.Helper()
	body, err := json.Marshal(object{"options": options, "inputs": append([]object{}, inputs...)})
	must(c.t, err)
	return c.post("/v1/pixels", body)
}

func (c client) store(file []byte) string {
	c.t.Helper()
	return as[storedImage](c.post("/v1/images", file), http.StatusCreated).ID
}

func patchOf(id string, x, y, width, height int) object {
	return object{"image": id, "region": fmt.Sprintf("%d,%d,%d,%d", x, y, width, height)}
}

// slide is 150x101 in tiles of 32, with a level that is half as large. It lacks the tiles that are named.
func slide(t testing.TB, omitted ...int) []byte {
	var file fixture.TIFF
	for seed, size := range []image.Point{{150, 101}, {75, 50}} {
		picture, tile := fixture.Generate(fixture.Spec{Seed: uint64(seed), Width: size.X, Height: size.Y, Components: 3}), image.Pt(32, 32)
		tiles := fixture.Tiles(picture, tile, func(p *fixture.Picture) []byte { return fixture.OpenJPH(t, p) })
		file.Pages = append(file.Pages, fixture.Page{Size: size, TileSize: tile, Tiles: tiles})
	}
	for _, tile := range omitted {
		file.Pages[0].Tiles[tile] = nil
	}
	return file.Bytes()
}

func productParts(t *testing.T) (parts []part) {
	for name, content := range (fixture.Product{Date: "2023-06-01", Offset: -1000}).Files(t) {
		parts = append(parts, part{"file", name, content})
	}
	return parts
}

func TestPatchesAreThoseOfSingleRequests(t *testing.T) {
	c := start(t, servertest.Config{})
	stack := func(parts []part) string {
		return as[storedStacks](c.postForm("/v1/images", parts...), 201).Stacks[0].ID
	}
	tiled, whole, sparse, product := c.upload(fixture.HTTiled), c.store(slide(t)), c.store(slide(t, 7)), stack(productParts(t))
	strips := c.store(c.get("/v1/images/" + whole + "/pixels?format=tiff&compress=deflate").status(200).body)
	untiled := c.store(fixture.OpenJPH(t, fixture.Generate(fixture.Spec{Width: 1500, Height: 1200})))
	for seed, test := range []struct {
		image, query string
		size         image.Point // of the image
		side         int
	}{
		{tiled, "", image.Pt(100, 75), 24},
		{tiled, "reduce=2&backend=gpu", image.Pt(100, 75), 16},
		{tiled, "expression=shift(b1,3,-2,0)-b1&reduce=1", image.Pt(100, 75), 20},
		{whole, "backend=gpu", image.Pt(150, 101), 40},
		{whole, "level=1&reduce=1&layout=chw&bands=3,1", image.Pt(150, 101), 24},
		{whole, "window=auto", image.Pt(150, 101), 5},
		{sparse, "window=10,200", image.Pt(150, 101), 30},
		{strips, "reduce=1", image.Pt(150, 101), 30},
		{untiled, "", image.Pt(1500, 1200), 90},
		{c.upload(fixture.ClassicLayers), "", image.Pt(97, 61), 17},
		{product, "bands=B11,B08", image.Pt(96, 96), 21},
		{product, "expression=B11*2&mask=SCL+in+(4,5)&backend=gpu", image.Pt(96, 96), 12},
		{stack(append(seriesParts(t), part{"file", "c", fixture.Slice{Z: 3, Value: 7, Slope: 2}.Bytes(t)})), "", image.Pt(16, 12), 7},
	} {
		query, err := url.ParseQuery(test.query + "&pad=true&format=raw")
		must(t, err)
		options, random := object{}, rand.New(rand.NewPCG(uint64(seed), 0))
		for name := range query {
			options[name] = query.Get(name)
		}
		var inputs []object
		var want []byte
		var shape string
		for range 24 {
			x, y := random.IntN(test.size.X+test.side-1)-test.side+1, random.IntN(test.size.Y+test.side-1)-test.side+1
			input := patchOf(test.image, x, y, test.side, test.side)
			single := c.get(fmt.Sprintf("/v1/images/%s/pixels?%s&region=%s", test.image, query.Encode(), input["region"])).status(200)
			inputs, want, shape = append(inputs, input), append(want, single.body...), single.Header.Get("Subband-Shape")
		}
		got := c.patches(options, inputs...).status(200)
		if !bytes.Equal(got.body, want) || got.Header.Get("Subband-Shape") != "24,"+shape {
			t.Errorf("case %d, %s: the array of %s differs from its entries of %s", seed, test.query, got.Header.Get("Subband-Shape"), shape)
		}
	}
}

func TestPatchesOfSeveralImages(t *testing.T) {
	c := start(t, servertest.Config{})
	plain, doubled := c.store(fixture.Slice{Value: 1024}.Bytes(t)), c.store(fixture.Slice{Value: 1024, Slope: 2}.Bytes(t))
	jobs := len(as[page](c.get("/v1/jobs"), 200).Jobs)
	r := c.patches(object{"region": []int{1, 0, 2, 1}}, object{"image": plain}, object{"image": doubled, "rescale": true, "backend": "gpu"},
		object{"images": object{"a": plain, "b": doubled}, "expression": "a+b", "region": []int{15, 11, 2, 1}, "pad": true}).status(200)
	file := writeFiles(t, map[string][]byte{"a.npy": r.body}) + "/a.npy"
	got := fixture.Numpy(t, "import numpy, sys; a = numpy.load(sys.argv[1]); print(a.dtype, a.tolist())", file)
	equal(t, "the array", strings.TrimSpace(got), "float32 [[[1025.0, 1026.0]], [[1026.0, 1028.0]], [[2430.0, nan]]]")
	equal(t, "the length", r.ContentLength, int64(len(r.body)))
	equal(t, "the backends", r.Header.Get("Subband-Backend"), "cpu, gpu")
	equal(t, "the shape of one", c.patches(nil, object{"image": plain}).status(200).Header.Get("Subband-Shape"), "1,12,16")
	equal(t, "the jobs", len(as[page](c.get("/v1/jobs"), 200).Jobs), jobs)
}

func TestATileThatSeveralPatchesNeedIsDecodedOnce(t *testing.T) {
	c := start(t, servertest.Config{})
	id := c.store(slide(t))
	type work struct{ Batches, Blocks int }
	onGPU := func(request func() reply) work {
		total := func() work { return as[struct{ Devices []work }](c.get("/v1/devices"), 200).Devices[0] }
		before := total()
		request().status(200)
		after := total()
		return work{after.Batches - before.Batches, after.Blocks - before.Blocks}
	}
	samplesOnCPU := func() int {
		text := regexp.MustCompile(`subband_samples_total{backend="cpu"} (\S+)`).FindSubmatch(c.get("/metrics").body)[1]
		count, err := strconv.ParseFloat(string(text), 64)
		must(t, err)
		return int(count)
	}
	var inputs []object // more than one batch of tasks, which cover 128x96 pixels
	for y := 0; y <= 96-16; y += 2 {
		for x := 0; x <= 128-16; x += 4 {
			inputs = append(inputs, patchOf(id, x, y, 16, 16))
		}
	}
	for _, options := range []object{{}, {"expression": "b1;b2;b3"}} {
		before := samplesOnCPU()
		c.patches(options, inputs...).status(200)
		equal(t, fmt.Sprint("the samples decoded with ", options), samplesOnCPU()-before, 128*96*3)
	}
	once := onGPU(func() reply { return c.get("/v1/images/" + id + "/pixels?backend=gpu&region=0,0,128,96") })
	shared := onGPU(func() reply { return c.patches(object{"backend": "gpu"}, inputs...) })
	if shared.Blocks != once.Blocks || once.Blocks == 0 || shared.Batches > 2 {
		t.Errorf("%d patches took %+v, and their 12 tiles %+v", len(inputs), shared, once)
	}
}

func TestBadPatches(t *testing.T) {
	c := start(t, servertest.Config{MaxOutputBytes: 1 << 20, Adjust: func(c *server.Config) { c.Memory.Requests = 16 << 20 }})
	id, grey := c.upload(fixture.HTLossless), c.upload(fixture.HTTiled)
	good := patchOf(id, 0, 0, 8, 8)
	with := func(input object, more object) object {
		input = maps.Clone(input)
		maps.Copy(input, more)
		return input
	}
	for _, test := range []struct {
		bad     object
		status  int
		code    string
		phrases []string
	}{
		{patchOf(id, 0, 0, 8, 9), 400, "invalid_request", []string{"9x8x3", "inputs[0] is 8x8x3"}},
		{patchOf(id, 93, 0, 8, 8), 400, "invalid_request", []string{"8x4x3", "pad=true"}},
		{patchOf(grey, 0, 0, 8, 8), 400, "invalid_request", []string{"is 8x8,"}},
		{with(patchOf(id, 97, 0, 8, 8), object{"pad": true}), 400, "invalid_request", []string{"holds no pixel of the 97x61 image"}},
		{with(good, object{"bands": "7"}), 400, "invalid_request", []string{"no band 7"}},
		{with(good, object{"format": "png"}), 400, "invalid_request", []string{"npy or raw", "decode job"}},
		{with(good, object{"layout": "chw"}), 400, "invalid_request", []string{"layout differs"}},
		{with(good, object{"regoin": 1}), 400, "invalid_request", []string{`did you mean "region"`}},
		{with(good, object{"image": strings.Repeat("0", 64)}), 404, "not_found", nil},
		{with(patchOf(id, 0, 0, 1<<20, 1<<20), object{"pad": true}), 413, "too_large", []string{"--max-output-bytes"}},
		{with(patchOf(id, 0, 0, 1<<40, 1), object{"pad": true}), 413, "too_large", []string{"a side"}},
	} {
		c.patches(nil, good, good, test.bad, patchOf(id, 0, 0, 1, 1)).refused(test.status, test.code, append(test.phrases, "inputs[2]: ")...)
	}
	c.patches(nil).refused(400, "invalid_request", "inputs is empty")
	c.post("/v1/pixels", []byte(`{"kind": "stats", "inputs": []}`)).refused(400, "invalid_request", "leave kind out")
	c.post("/v1/pixels", fixture.Read(t, fixture.HTLossless)).refused(400, "invalid_request", "not JSON", `{"inputs"`)
	c.patches(nil, slices.Repeat([]object{{"image": id}}, 100)...).refused(413, "too_large", "fewer inputs")
	c.patches(nil, slices.Repeat([]object{patchOf(id, 0, 0, 1, 1)}, 5000)...).refused(413, "too_large", "--request-memory")
	c.patches(nil, good).status(200)
}

func TestDamageFailsTheFirstPatchThatItTouches(t *testing.T) {
	c := start(t, servertest.Config{})
	file := fixture.OpenJPH(t, fixture.Paint(fixture.Spec{Width: 192, Height: 64}, func(_, x, y int) int32 { return int32(x * y % 251) }), "-num_decomps", "0")
	// The cleanup pass of the middle block ends with its suffix's length, which no byte of 0xFF leaves legal.
	id := ""
	for at := len(file) * 2 / 3; id == ""; at -= 50 {
		damaged := slices.Clone(file)
		copy(damaged[at-100:], bytes.Repeat([]byte{0xFF, 0x7F}, 100))
		if c.post("/v1/decode?store=false&region=64,0,64,64", damaged).StatusCode == 422 {
			id = c.store(damaged)
		}
	}
	west, middle := patchOf(id, 0, 0, 32, 32), patchOf(id, 80, 0, 32, 32)
	c.patches(nil, west, west, middle, middle).refused(422, "malformed", "inputs[2]: ")
	c.patches(nil, west, middle).refused(422, "malformed", "inputs[1]: ")
}
