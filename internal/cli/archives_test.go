package cli

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func storedZipOf(t *testing.T, files map[string][]byte) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: name})
		must(t, err)
		_, err = entry.Write(files[name])
		must(t, err)
	}
	must(t, w.Close())
	return packed.Bytes()
}

func tarOf(t *testing.T, files map[string][]byte) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for name, content := range files {
		must(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := w.Write(content)
		must(t, err)
	}
	must(t, w.Close())
	return packed.Bytes()
}

func TestOnlyTheBandsUsedAreReadOfAnArchive(t *testing.T) {
	product := fixture.Product{Date: "2023-06-01", Offset: -1000}
	files, bands := product.Files(t), map[string][]byte{}
	for name := range files { // Its bands become far larger than their headers, and B08 most of the product.
		if band, side := name[max(len(name)-11, 0):], 1200; strings.HasSuffix(name, ".jp2") {
			side /= map[string]int{"10m.jp2": 1, "20m.jp2": 2, "60m.jp2": 6}[band[4:]]
			spec := fixture.Spec{Seed: uint64(band[2]), Width: side, Height: side, Depth: map[bool]int{true: 16, false: 8}[band == "B08_10m.jp2"]}
			files[name] = fixture.OpenJPH(t, fixture.Generate(spec), "-tile_size", "{256,256}")
			bands[band] = files[name]
		}
	}
	var gzipped bytes.Buffer
	deflater := gzip.NewWriter(&gzipped)
	_, err := deflater.Write(tarOf(t, files))
	must(t, err)
	must(t, deflater.Close())
	archives := map[string][]byte{"stored.zip": storedZipOf(t, files), "deflated.zip": zipOf(t, files), "plain.tar": tarOf(t, files)}
	all := maps.Clone(files)
	maps.Copy(all, archives)
	all["packed.tar.gz"], all["damaged.zip"] = gzipped.Bytes(), slices.Clone(archives["stored.zip"])
	all["damaged.zip"][bytes.Index(all["damaged.zip"], bands["B08_10m.jp2"])+len(bands["B08_10m.jp2"])/2] ^= 1
	inFolder(t, all)

	var sent atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(countingWriter{w, &sent}, r, "", time.Unix(1e9, 0), bytes.NewReader(archives[r.URL.Path[1:]]))
	}))
	defer server.Close()
	const coarse = "--expression=B11+SCL"
	want := numbersOf(t, product.Name(), coarse)
	for name, archive := range archives {
		sent.Store(0)
		if got := numbersOf(t, server.URL+"/"+name, coarse); got != want || sent.Load() > int64(len(archive))/2 {
			t.Errorf("%s gives %s from %d of its %d bytes, and the folder %s", name, got, sent.Load(), len(archive), want)
		}
	}
	for _, options := range [][]string{{coarse}, {"--expression=B08-B11", "--region=500,300,400,100"}} {
		want := numbersOf(t, append(options, product.Name())...)
		for _, name := range []string{"stored.zip", "deflated.zip", "plain.tar", "packed.tar.gz"} {
			if got := numbersOf(t, append(options, name)...); got != want {
				t.Errorf("%s gives %s with %q, and the folder %s", name, got, options, want)
			}
		}
	}
	if got := numbersOf(t, "damaged.zip", coarse); got != want {
		t.Errorf("beside a damaged band, the others give %s", got)
	}
	wantPhrases(t, call(t, 1, "stats", "damaged.zip", "--bands=B08", "--region=0,0,8,8").stderr, "B08 at 10 m", "checksum")
	wantPhrases(t, call(t, 1, "info", "damaged.zip").stderr, "checksum")
}

func TestACutMemberOfAStack(t *testing.T) {
	product := fixture.Product{Date: "2023-06-01", Offset: -1000}
	files, cut := product.Files(t), product.Name()+"/GRANULE/G/IMG_DATA/R10m/T32_B08_10m.jp2"
	files[cut] = files[cut][:len(files[cut])*3/4]
	slice := fixture.Slice{Z: 1, Value: 1024, Coding: "classic"}.Bytes(t)
	files["ct/a"], files["ct/b"] = fixture.Slice{Value: 1024}.Bytes(t), slice[:len(slice)-20]
	inFolder(t, files)

	wantPhrases(t, wantBand(t, 48*24, 0.05, 1e-9, product.Name(), "--bands=B04", "--region=0,24,48,24"), "band_left_out")
	wantPhrases(t, call(t, 1, "stats", product.Name(), "--bands=B08").stderr, `no band "B08"`)
	wantPhrases(t, call(t, 1, "stats", "ct", "--stack").stderr, "would be missing")
	for _, backend := range []string{"--backend=cpu", "--backend=gpu"} {
		wantPhrases(t, wantBand(t, 40*16, 0.45, 1e-9, product.Name(), backend, "--bands=B08", "--partial", "--region=0,24,40,16"), `"partial":true`)
		wantPhrases(t, call(t, 0, "stats", product.Name(), backend, "--bands=B08", "--partial", "--region=80,80,16,16", "--format=ndjson").stdout, `"count":0`)
		wantPhrases(t, wantBand(t, 192, 95.5, 0, "ct", "--stack", backend, "--partial", "--frame=0"), `"partial":true`)
		wantPhrases(t, call(t, 0, "stats", "ct", "--stack", backend, "--partial", "--format=ndjson").stdout, `"frames":2`, "frame 1")
	}
}
