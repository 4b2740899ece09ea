package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"image"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
)

// releasedStore adds rows and blobs to the first release's backup, as that version wrote them.
type releasedStore struct {
	*testing.T
	databaseURL, blobs string
	jobs               int
}

// image takes the members of its info that the migration reads.
func (r *releasedStore) image(file []byte, dtype, info string) string {
	id := fmt.Sprintf("%x", sha256.Sum256(file))
	must(r.T, os.MkdirAll(filepath.Dir(blobPath(r.blobs, id)), 0o755))
	must(r.T, os.WriteFile(blobPath(r.blobs, id), file, 0o644))
	postgrestest.Exec(r.T, r.databaseURL, fmt.Sprintf(`INSERT INTO images (id, name, bytes, dtype, info) VALUES ('%s', '', %d, '%s', '{%s}')`, id, len(file), dtype, info))
	return id
}

// queue returns the path of a job of one item that has not begun.
func (r *releasedStore) queue(kind, image, options string, others ...string) string {
	r.jobs++
	id := fmt.Sprintf("01a2acb3-0000-7000-8000-%012d", r.jobs)
	postgrestest.Exec(r.T, r.databaseURL, fmt.Sprintf(`
		INSERT INTO jobs (id, kind, state, total) VALUES ('%s', '%s', 'queued', 1);
		INSERT INTO items (job, index, image, options, other_images) VALUES ('%[1]s', 0, '%[3]s', '{%s}', nullif('{%s}', '{}')::text[]);
		INSERT INTO river_job (state, max_attempts, args, kind) VALUES ('available', 32767, '{"job": "%[1]s", "from": 0, "to": 1}', 'subband_chunk')`,
		id, kind, image, options, strings.Join(others, ",")))
	return "/v1/jobs/" + id
}

func TestJobsOfTheFirstReleaseKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	flags, databaseURL, blobs := cluster(t)
	postgresTool(t, "psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", "testdata/first-release/database.sql", databaseURL)
	r := &releasedStore{T: t, databaseURL: databaseURL, blobs: blobs}

	// Every picture is 16x16. halves gives the left half one value, and the right half another.
	halves := func(components int, left, right int32) []byte {
		return fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 16, Height: 16, Components: components}, func(c, x, _ int) int32 {
			return []int32{left, right}[x/8] + int32(c)
		}), "-n", "2", "-mct", "0")
	}
	page := func(tile []byte, fields map[int][]int) fixture.Page {
		return fixture.Page{Size: image.Pt(16, 16), TileSize: image.Pt(16, 16), Tiles: [][]byte{tile}, Fields: fields}
	}
	placed := func(east int) []byte {
		gml := fmt.Sprintf(`<RectifiedGrid><origin><Point srsName="EPSG:32633"><pos>%d 9005</pos></Point></origin>
			<offsetVector>10 0</offsetVector><offsetVector>0 -10</offsetVector></RectifiedGrid>`, east)
		label := func(text string) []byte { return fixture.Box("lbl ", []byte(text)) }
		return append(fixture.Wrap(halves(1, 10, 30), fixture.Colr(fixture.Gray)),
			fixture.Box("asoc", label("gml.data"), fixture.Box("asoc", label("gml.root-instance"), fixture.Box("xml ", []byte(gml))))...)
	}
	const jp2, placedJP2 = `"container":"jp2","frames":1`, `"container":"jp2","frames":1,"transform":[0,10,0,9010,0,-10]`
	padded := r.image(fixture.DICOM{Frames: [][]byte{halves(1, 2, 30), halves(1, 2, 50)}, Elements: [][]byte{fixture.Numbers(0x0028_0120, "US", 2),
		fixture.Text(0x0028_1052, "DS", "100"), fixture.Text(0x0028_1053, "DS", "1")}}.Bytes(),
		"", `"container":"dicom","frames":2,"rescale":{"scale":1,"offset":100},"warnings":[{"code":"wrong_plt","detail":"x"},{"code":"rescale_ignored","detail":"x"}]`)
	squares := r.image(fixture.DICOM{Frames: [][]byte{halves(1, 1, 3)}, Elements: [][]byte{fixture.Sequence(0x0028_3000,
		slices.Concat(fixture.Numbers(0x0028_3002, "US", 4, 0, 16), fixture.Numbers(0x0028_3006, "OW", 0, 1, 4, 9)))}}.Bytes(), "", `"container":"dicom","frames":1`)
	transparent := r.image(fixture.Wrap(halves(2, 0, 30), fixture.Colr(fixture.Gray), fixture.Cdef(fixture.Definition{Channel: 1, Color: 1}, fixture.Definition{Type: 1})),
		"", jp2+`,"alpha":true`)
	pages := r.image(fixture.TIFF{Pages: []fixture.Page{page(halves(1, 1, 1), nil), page(halves(1, 9, 9), nil)}}.Bytes(), "", `"container":"tiff","frames":2`)
	first := page(halves(1, 1, 1), nil)
	first.Texts = map[int]string{270: "ImageJ=1.54\nimages=2\nchannels=2\n"}
	channels := r.image(fixture.TIFF{Pages: []fixture.Page{first, page(halves(1, 9, 9), nil)}}.Bytes(), "", `"container":"tiff","frames":2`)
	vips := r.image(fixture.TIFF{Pages: []fixture.Page{page(halves(3, 10, 10), map[int][]int{259: {33004}})}}.Bytes(),
		"", `"container":"tiff","frames":1,"compression":33004,"color_space":"RGB"`)
	stripes := fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 16, Height: 16}, func(_, x, _ int) int32 { return int32(x % 2 * 2) }), "-n", "2")
	paletted := r.image(fixture.Wrap(stripes, fixture.Colr(fixture.Gray), fixture.Pclr(raster.Format{Depth: 8}, []int32{0, 77, 200}), fixture.Cmap(fixture.Mapping{})), "", jp2)
	west, east := r.image(placed(500005), "", placedJP2), r.image(placed(600005), "", placedJP2)
	plain := halves(1, 5, 5)
	mistyped := r.image(append(plain, make([]byte, -len(plain)&3)...), "float32", `"container":"raw","frames":1`)
	square := func(left, top, side int) string {
		return fmt.Sprintf(`"zones":{"type":"Polygon","coordinates":[[[%d,%d],[%d,%[2]d],[%[3]d,%d],[%[1]d,%[4]d],[%[1]d,%[2]d]]]}`, left, top, left+side, top+side)
	}

	jobs := map[string][]band{
		r.queue("stats", padded, ``):                             {{512, 128 * (2 + 30 + 2 + 50)}},
		r.queue("stats", padded, `"nodata":30,"rescale":true`):   {{384, 128 * (102 + 102 + 150)}},
		r.queue("stats", squares, `"rescale":true`):              {{256, 128 * (1 + 3)}},
		r.queue("stats", transparent, `"bands":[1],"nodata":31`): {{128, 128}},
		r.queue("stats", pages, ``):                              {{256, 256}},
		r.queue("stats", channels, `"frame":1`):                  {{256, 256 * 9}},
		r.queue("stats", vips, `"bands":[2]`):                    {{256, 256 * 11}},
		r.queue("stats", paletted, `"reduce":1`):                 {{64, 64 * 77}},
		r.queue("stats", west, square(8, 0, 4)):                  {{16, 16 * 30}},
		r.queue("stats", west, square(500000, 8970, 40)):         {{16, 16 * 10}},
		r.queue("stats", west, fmt.Sprintf(`"expression":"a+b","images":[{"name":"a","image":%q},{"name":"b","image":%q}]`, west, east), east): {{256, 128 * 80}},
		r.queue("stats", padded, fmt.Sprintf(`"rescale":true,"frame":0,"expression":"a+b","images":[{"name":"a","image":%q},{"name":"b","image":%q}]`,
			padded, squares), squares): {{256, 128 * (102 + 1 + 130 + 3)}},
	}
	decoded, asFloats := r.queue("decode", padded, `"format":"raw","expression":"b1"`), r.queue("decode", mistyped, `"format":"raw"`)

	n := start(t, flags...)
	for job, want := range jobs {
		if got := n.finish(job, 1, 0).Pooled.Bands; !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", n.get(job+"/items").body, got, want)
		}
	}
	n.finish(decoded, 1, 0)
	row, _ := binary.Append(nil, binary.LittleEndian, slices.Concat(slices.Repeat([]float32{2}, 8), slices.Repeat([]float32{30}, 8)))
	if got := n.get(decoded + "/items/0/pixels").body; !bytes.Equal(got, bytes.Repeat(row, 16)) {
		t.Errorf("the first frame with its padding has %d bytes, which begin % x", len(got), got[:8])
	}
	n.finish(asFloats, 1, 0)
	if got := n.get(asFloats + "/items/0/pixels").body; !bytes.HasPrefix(got, plain) {
		t.Errorf("a file that was stored as floats comes back as % x", got)
	}

	// New requests have today's meaning, and the images today's facts.
	wantBand(t, "the padded image", n.get("/v1/images/"+padded+"/stats").Bands, band{256, 128 * 80})
	wantBand(t, "the second channel", n.get("/v1/images/"+channels+"/stats?bands=2").Bands, band{256, 256 * 9})
	wantBand(t, "the image with a mistaken dtype", n.get("/v1/images/"+mistyped+"/stats").Bands, band{256, 256 * 5})
	var list struct {
		Images []struct {
			ID       string
			Nodata   any
			Warnings []struct{ Code string }
		}
	}
	must(t, json.Unmarshal(n.want(http.StatusOK, "GET /v1/images?q="+padded, nil).body, &list))
	if got, want := fmt.Sprint(list.Images), "[{"+padded+" 2 [{wrong_plt}]}]"; got != want {
		t.Errorf("the padded image is listed as %s, want %s", got, want)
	}
}
