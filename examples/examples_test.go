// Package examples_test runs the example scripts against a real server.
package examples_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"image"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, script string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "./"+script, args...)
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
	return string(output)
}

func write(t *testing.T, folder, name string, content []byte) string {
	must(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	return filepath.Join(folder, name)
}

// band is 32 by 16, with the fill value in its first row and then one value on each side.
func band(t *testing.T, left, right int32) []byte {
	return fixture.OpenJPH(t, fixture.Paint(fixture.Spec{Width: 32, Height: 16, Depth: 15}, func(_, x, y int) int32 {
		return min(int32(y), 1) * []int32{left, right}[x/16]
	}))
}

func column(t *testing.T, table, name string) (cells []string) {
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	must(t, err)
	for _, row := range rows[1:] {
		cells = append(cells, row[slices.Index(rows[0], name)])
	}
	return cells
}

func TestExamples(t *testing.T) {
	fixture.Tool(t, "curl")
	fixture.Tool(t, "jq")
	t.Setenv("SUBBAND_URL", servertest.Start(t, servertest.Config{}))
	folder := t.TempDir()
	red := write(t, folder, "red band.j2c", band(t, 1718, 2000))
	write(t, folder, "nir.j2c", band(t, 3338, 4000))

	t.Run("nodata", func(t *testing.T) {
		var got struct {
			Count, Mean float64
			Low         float64 `json:"percentile_2"`
		}
		must(t, json.Unmarshal([]byte(run(t, "band-with-nodata.sh", red)), &got))
		if got.Count != 32*15 || got.Mean != 1859 || got.Low != 1718 {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("NDVI", func(t *testing.T) {
		fields := write(t, t.TempDir(), "fields.geojson", []byte(`{"type": "FeatureCollection", "features": [
			{"type": "Feature", "id": "west", "geometry": {"type": "Polygon", "coordinates": [[[0,0],[48,0],[48,96],[0,96],[0,0]]]}},
			{"type": "Feature", "id": "east", "geometry": {"type": "Polygon", "coordinates": [[[50,2],[90,2],[90,90],[50,2]]]}}]}`))
		var products []string
		for _, p := range []fixture.Product{{Date: "2021-06-01"}, {Date: "2023-06-01", Offset: -1000}} {
			root := t.TempDir()
			for name, content := range p.Files(t) {
				must(t, os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o700))
				write(t, root, name, content)
			}
			products = append(products, filepath.Join(root, p.Name()))
		}
		table := run(t, "ndvi-by-field.sh", append([]string{fields}, products...)...)
		if !slices.Equal(column(t, table, "zone_id"), []string{"west", "east", "west", "east"}) ||
			!slices.Equal(column(t, table, "sensing_time")[1:3], []string{"2021-06-01T10:00:00.024Z", "2023-06-01T10:00:00.024Z"}) {
			t.Fatal(table)
		}
		for row, want := range []float64{0.8, 0.5, 0.8, 0.5} {
			if mean, err := strconv.ParseFloat(column(t, table, "mean")[row], 64); err != nil || math.Abs(mean-want) > 1e-5 {
				t.Errorf("row %d should have an NDVI of %v:\n%s", row, want, table)
			}
		}
	})
	t.Run("series", func(t *testing.T) {
		series, volume := t.TempDir(), filepath.Join(t.TempDir(), "volume.npy")
		for i, z := range []float64{5, 0, 2.5} {
			write(t, series, strconv.Itoa(i), fixture.Slice{Z: z, Value: 1024 + int32(10*z)}.Bytes(t))
		}
		if got := run(t, "series-to-volume.sh", series, volume); got != `{"shape":[3,12,16],"spacing_mm":[2.5,0.5,0.75],"warnings":[]}`+"\n" {
			t.Errorf("got %q", got)
		}
		if got := fixture.Numpy(t, "import sys, numpy; print(numpy.load(sys.argv[1])[:, 0, 0].tolist())", volume); strings.TrimSpace(got) != "[0.0, 25.0, 50.0]" {
			t.Errorf("the slices begin with %s", got)
		}
	})
	t.Run("folder", func(t *testing.T) {
		write(t, folder, "notes.txt", []byte("not an image"))
		output := filepath.Join(t.TempDir(), "rows.csv")
		var got struct{ Mean, Std []float64 }
		must(t, json.Unmarshal([]byte(run(t, "folder-to-csv.sh", folder, output)), &got))
		mean := (1718 + 2000 + 3338 + 4000) * 15.0 / 64
		std := math.Sqrt((1718*1718+2000*2000+3338*3338+4000*4000)*15.0/64 - mean*mean)
		if len(got.Mean) != 1 || got.Mean[0] != mean || math.Abs(got.Std[0]-std) > 1e-9 {
			t.Errorf("got %+v, want %v and %v", got, mean, std)
		}
		table, err := os.ReadFile(output)
		must(t, err)
		if names := slices.Sorted(slices.Values(column(t, string(table), "name"))); !slices.Equal(names, []string{"nir.j2c", "red band.j2c"}) {
			t.Errorf("the table has the files %q", names)
		}
	})
	t.Run("numpy", func(t *testing.T) {
		t.Setenv("PYTHON", pythonWithNumpy(t))
		if got := run(t, "pixels-in-numpy.sh", red, "10,1,8,4"); got != "uint16 (4, 8) from 1718 to 2000\n" {
			t.Errorf("got %q", got)
		}
	})
	t.Run("patches", func(t *testing.T) {
		var slide fixture.TIFF
		var level *fixture.Picture
		for _, size := range []image.Point{{64, 48}, {32, 24}} {
			level = fixture.Generate(fixture.Spec{Width: size.X, Height: size.Y, Components: 3})
			tiles := fixture.Tiles(level, image.Pt(32, 32), func(p *fixture.Picture) []byte { return fixture.OpenJPH(t, p) })
			slide.Pages = append(slide.Pages, fixture.Page{Size: size, TileSize: image.Pt(32, 32), Tiles: tiles})
		}
		command := exec.CommandContext(t.Context(), pythonWithNumpy(t), "slide_patches.py", write(t, t.TempDir(), "slide.tif", slide.Bytes()), "3", "5", "8", "1")
		command.Stderr = t.Output()
		output, err := command.Output()
		must(t, err)
		batches := json.NewDecoder(bytes.NewReader(output))
		for range 3 {
			var got struct {
				Shape  [4]int
				Corner [2]int `json:"first_corner"`
				Sum    int64  `json:"first_sum"`
			}
			must(t, batches.Decode(&got))
			want, first := int64(0), image.Rect(0, 0, 8, 8).Add(image.Pt(got.Corner[0]+1, got.Corner[1]+1).Div(2))
			for _, band := range level.Bands {
				for _, v := range fixture.Samples(fixture.Crop(band, first.Intersect(image.Rect(0, 0, 32, 24)))) {
					want += int64(v)
				}
			}
			if got.Shape != [4]int{5, 3, 8, 8} || got.Sum != want {
				t.Errorf("got %+v, want the sum %d", got, want)
			}
		}
	})
}

func pythonWithNumpy(t *testing.T) string {
	pythons := []string{"python3", "/usr/bin/python3"}
	i := slices.IndexFunc(pythons, func(python string) bool { return exec.Command(python, "-c", "import numpy").Run() == nil })
	if i < 0 {
		fixture.Need(t, "numpy", errors.New("no python3 has it"))
	}
	return pythons[i]
}
