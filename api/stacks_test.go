package api_test

import (
	"archive/zip"
	"bytes"
	"hash/crc32"
	"image/png"
	"math"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

type storedStacks struct {
	Images []storedImage
	Stacks []struct {
		storedImage
		Members []string
	}
	Warnings []struct{ Code, Detail string }
}

func seriesParts(t *testing.T) []part {
	return []part{
		{"file", "index.xml", []byte("<index/>")},
		{"file", "a", fixture.Slice{Z: 2, Value: 1024, Slope: 2}.Bytes(t)},
		{"file", "b", fixture.Slice{Z: 1, Value: 1024, Coding: "native"}.Bytes(t)},
	}
}

func TestStoredSeries(t *testing.T) {
	c, parts := start(t, servertest.Config{}), seriesParts(t)
	const mean = (95.5 + 1024 + 2*95.5) / 2
	equal(t, "the mean of a zip", as[result](c.post("/v1/stats?stack=true", zipOf(t, parts...)), 200).Bands[0].Mean, mean)
	equal(t, "the mean of a form", as[result](c.postForm("/v1/stats?stack=true", parts...), 200).Bands[0].Mean, mean)
	zoned := c.postForm("/v1/stats?stack=true", append(parts, part{"zones", "", []byte("[[0,0,2,2]]")})...)
	equal(t, "the count in a zone", as[result](zoned, 200).Bands[0].Count, 8)
	other := part{"file", "c", fixture.Slice{Series: "2.25.1"}.Bytes(t)}
	c.post("/v1/images?stack=true", zipOf(t, append(parts, other)...)).refused(400, "invalid_request", "2 series", "2 slices of 16x12 from 1 to 2 mm")
	c.wantEmpty()

	stored := as[storedStacks](c.post("/v1/images", zipOf(t, append(parts, other)...)), 201)
	if len(stored.Images) != 3 || len(stored.Stacks) != 1 {
		t.Fatalf("got %+v", stored)
	}
	series := stored.Stacks[0]
	equal(t, "the members", strings.Join(series.Members, " "), stored.Images[1].ID+" "+stored.Images[0].ID)
	equal(t, "the id with stack=true", as[storedStacks](c.postForm("/v1/images?stack=true", parts...), 200).Stacks[0].ID, series.ID)
	equal(t, "the mean", c.firstBand(series.ID).Mean, mean)
	equal(t, "a job's mean", c.finish(c.submit("stats", nil, object{"image": series.ID}), "succeeded", 1, 0).Pooled.Bands[0].Mean, mean)
	c.get("/iiif/3/" + series.ID + ";frame=1/full/max/0/default.png").status(200)
	for _, route := range []string{"", "/file", "/stats"} {
		if body := string(c.get("/v1/images/" + series.ID + route).status(200).body); strings.Contains(body, fixture.SeriesUID) || strings.Contains(body, fixture.Patient) {
			t.Errorf("the patient can be told from %s", body)
		}
	}

	c.send("DELETE /v1/images/"+series.ID, nil).status(204)
	equal(t, "the blobs of the members", len(c.blobs()), 3)
	c.post("/v1/images", zipOf(t, parts...)).status(201)
	c.send("DELETE /v1/images/"+series.Members[0], nil).status(204)
	c.get("/v1/images/"+series.ID+"/stats").refused(404, "not_found")
	equal(t, "the blobs that are left", len(c.blobs()), 2)

	twice := as[storedStacks](c.post("/v1/images", zipOf(t, parts[1], part{"file", "d", fixture.Slice{Z: 2}.Bytes(t)})), 201)
	if len(twice.Stacks) != 0 || len(twice.Warnings) != 1 || !strings.Contains(twice.Warnings[0].Detail, "one position") {
		t.Errorf("got %+v", twice)
	}
}

func TestStoredProduct(t *testing.T) {
	product := fixture.Product{Date: "2023-06-01", Offset: -1000}
	files, root := product.Files(t), t.TempDir()
	var parts []part
	for name, content := range files {
		parts = append(parts, part{"file", name, content})
		must(t, os.MkdirAll(path.Join(root, path.Dir(name)), 0o700))
		must(t, os.WriteFile(path.Join(root, name), content, 0o600))
	}
	c := start(t, servertest.Config{ImportRoot: root})
	const ndvi = "?expression=(B08-B04)/(B08%2BB04)&mask=SCL+in+(4,5)"
	wantNDVI := func(r reply) result {
		t.Helper()
		got := as[result](r, 200)
		if b := got.Bands[0]; b.Count != 83*96 || math.Abs(b.Mean-0.65) > 1e-6 {
			t.Errorf("got %+v", b)
		}
		return got
	}
	c.post("/v1/stats?bands=B12", zipOf(t, parts...)).refused(400, "invalid_request", "it has B04, B08, B11, SCL")
	c.wantEmpty()
	zoned := c.postForm("/v1/stats?bands=B11&store=false", part{"file", "p.zip", zipOf(t, parts...)}, part{"zones", "", []byte("[[0,24,8,8]]")})
	equal(t, "the count in a zone", as[result](zoned, 200).Bands[0].Count, 16)
	kept := wantNDVI(c.post("/v1/stats"+ndvi+"&resolution=20", zipOf(t, parts...))).Image
	equal(t, "the name", as[storedImage](c.get("/v1/images/"+kept), 200).Name, product.Name())
	for _, stored := range []storedStacks{
		as[storedStacks](c.postForm("/v1/images", parts...), 200),
		as[storedStacks](c.importPath(product.Name(), false), 200),
		as[storedStacks](c.importPath(product.Name(), true), 201),
	} {
		if len(stored.Images) != 5 || len(stored.Stacks) != 1 {
			t.Fatalf("got %+v", stored)
		}
		wantNDVI(c.get("/v1/images/" + stored.Stacks[0].ID + "/stats" + ndvi))
	}
	c.get("/iiif/3/" + kept + "/full/48,/0/default.png").status(200)
	picture, err := png.Decode(bytes.NewReader(c.get("/iiif/3/" + kept + ";bands=B11,B08,B04;window=0,0.5/full/max/0/default.png").status(200).body))
	must(t, err)
	if r, g, b, _ := picture.At(80, 50).RGBA(); r>>9 != 64 && r>>8 != 127 || g>>8 != 153 || b>>8 != 51 {
		t.Errorf("the pixel is %d, %d, %d", r>>8, g>>8, b>>8)
	}
}

func TestStacksOfLinkedArchives(t *testing.T) {
	product, series := productParts(t), seriesParts(t)
	root := writeFiles(t, map[string][]byte{"p.zip": zipOf(t, product...), "p.tar": tarOf(t, product...), "p.tgz": gzipped(t, tarOf(t, product...)), "ct.zip": zipOf(t, series...)})
	server := serveFolder(t, root, nil)
	c := start(t, withRoots(t, nil, root, server))
	link := func(place string) string {
		stored := as[storedStacks](c.importPath(place, true), 201)
		if len(stored.Stacks) != 1 || len(stored.Images) != len(stored.Stacks[0].Members) {
			t.Fatalf("%s gives %+v", place, stored)
		}
		return stored.Stacks[0].ID
	}
	const query = "/stats?bands=B08&region=0,24,48,24"
	var products []string
	for _, place := range []string{root + "/p.zip", root + "/p.tar", server + "/p.zip", server + "/p.tar"} {
		products = append(products, link(place))
		if b := as[result](c.get("/v1/images/"+products[len(products)-1]+query), 200).Bands[0]; b.Count != 48*24 || math.Abs(b.Mean-0.45) > 1e-9 {
			t.Errorf("%s gives %+v", place, b)
		}
	}
	ct := link(server + "/ct.zip")
	equal(t, "the series' mean", c.firstBand(ct).Mean, (95.5+1024+2*95.5)/2)
	first := as[struct{ Members []string }](c.get("/v1/images/"+ct), 200).Members[0]
	equal(t, "a member's file", string(c.get("/v1/images/"+first+"/file").status(200).body), string(series[2].content))
	equal(t, "the blobs, which are only the stacks' lists", len(c.blobs()), 5)
	if refusal := as[storedStacks](c.importPath(root+"/p.tgz", true), 200).Images[0].Error; refusal == nil || !strings.Contains(refusal.Detail, "without link=true") {
		t.Errorf("a gzipped tar gives %+v", refusal)
	}

	must(t, os.WriteFile(root+"/p.zip", zipOf(t, series...), 0o600))
	c.get("/v1/images/"+products[0]+query).refused(409, "source_changed", "p.zip")
	c.get("/v1/images/"+products[2]+query).refused(409, "source_changed", "p.zip")
}

func TestValidatingALinkedMemberChecksItsCRC(t *testing.T) {
	file := fixture.Read(t, fixture.HTLossless)
	var archive bytes.Buffer
	w, size := zip.NewWriter(&archive), uint64(len(file))
	for damage, name := range []string{"sound.jph", "damaged.jph"} {
		entry, err := w.CreateRaw(&zip.FileHeader{Name: name, CRC32: crc32.ChecksumIEEE(file) + uint32(damage), CompressedSize64: size, UncompressedSize64: size})
		must(t, err)
		_, err = entry.Write(file)
		must(t, err)
	}
	must(t, w.Close())
	root := writeFiles(t, map[string][]byte{"a.zip": archive.Bytes()})
	c := start(t, withRoots(t, nil, root))
	images := as[storedStacks](c.importPath(root+"/a.zip", true), 201).Images
	j := c.finish(c.submit("validate", nil, object{"image": images[0].ID}, object{"image": images[1].ID}), "succeeded", 1, 1)
	if failure := c.items(j)[1].Error; failure == nil || !strings.Contains(failure.Detail, "fails its checksum") {
		t.Errorf("the damaged member gives %+v", failure)
	}
}
