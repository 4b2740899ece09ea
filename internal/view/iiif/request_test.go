package iiif

import (
	"image"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
)

func parse(full image.Point, path string) (Request, error) {
	p := append(strings.Split(path, "/"), "", "", "")
	return Parse(full, p[0], p[1], p[2], p[3])
}

// The first cases are the specification's examples, on its image of 300x200.
func TestRegionsAndSizes(t *testing.T) {
	small, huge := image.Pt(300, 200), image.Pt(100000, 60000)
	for _, c := range []struct {
		full            image.Point
		path, canonical string
		size            image.Point
	}{
		{small, "square/max", "50,0,200,200/max", image.Pt(200, 200)},
		{small, "125,15,200,200/max", "125,15,175,185/max", image.Pt(175, 185)},
		{small, "pct:41.6,7.5,66.6,100/max", "125,15,175,185/max", image.Pt(175, 185)},
		{small, "full/150,", "full/150,100", image.Pt(150, 100)},
		{small, "full/,150", "full/225,150", image.Pt(225, 150)},
		{small, "full/pct:50", "full/150,100", image.Pt(150, 100)},
		{small, "full/!225,100", "full/150,100", image.Pt(150, 100)},
		{small, "full/^!360,360", "full/^360,240", image.Pt(360, 240)},
		{small, "full/^360,", "full/^360,240", image.Pt(360, 240)},
		{small, "full/^pct:120", "full/^360,240", image.Pt(360, 240)},

		{small, "full/!900,900", "full/max", small},
		{small, "full/^30,20", "full/30,20", image.Pt(30, 20)},
		{small, "0,0,99999999999999999999,200/300,200", "full/max", small},
		{small, "0,0,300,1/30,", "0,0,300,1/30,1", image.Pt(30, 1)},
		{small, "full/^max", "full/^max", image.Pt(7094, 4729)},
		{huge, "full/max", "full/max", image.Pt(7478, 4487)},
		{huge, "0,0,100000,10/max", "0,0,100000,10/max", image.Pt(16384, 2)},
	} {
		r, err := parse(c.full, c.path+"/0/default.jpg")
		if err != nil || r.Size != c.size || r.Canonical() != c.canonical+"/0/default.jpg" {
			t.Errorf("%s: got %v, %s, %v; want %v, %s", c.path, r.Size, r.Canonical(), err, c.size, c.canonical)
		}
	}
}

func TestRefusalsNameTheSegment(t *testing.T) {
	for segment, texts := range map[string][]string{
		"region":   {"", "all", "1,2,3", "1,2,3,4,5", "-1,0,5,5", "0.5,0,5,5", "0,0,0,5", "300,0,5,5", "pct:100,0,5,5", "pct:1e1,0,5,5"},
		"size":     {"", "full", ",", "5", "0,", "0,5", "!0,5", "301,", ",201", "301,5", "pct:100.1", "pct:0", "pct:NaN", "!5,", "+5,", "^^max", "^16385,1", "^9000,9000", "^pct:99999999999"},
		"rotation": {"", "!", "-90", "450", "22.5", "!!0"},
		"quality":  {"grey.jpg", "native.jpg", ".jpg"},
		"format":   {"default", "default.gif", "default.jpg.png"},
	} {
		for _, text := range texts {
			p := map[string]string{"region": "full", "size": "max", "rotation": "0", "file": "default.jpg"}
			if _, ok := p[segment]; ok {
				p[segment] = text
			} else {
				p["file"] = text
			}
			_, err := Parse(image.Pt(300, 200), p["region"], p["size"], p["rotation"], p["file"])
			if fault.CodeOf(err) != fault.InvalidRequest || !strings.HasPrefix(err.Error(), segment) {
				t.Errorf("%s %q: %v", segment, text, err)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(uint32(300), uint32(200), "pct:41.6,7.5,40,70/^!360,360/!90.0/gray.png")
	f.Add(uint32(4e9), uint32(3e9), "square/max/360/default.jpg")
	f.Add(uint32(4e9), uint32(1), "5,0,4000000000,9/^9,/0/color.tif")
	f.Fuzz(func(t *testing.T, width, height uint32, path string) {
		full := image.Pt(int(max(width, 1)), int(max(height, 1)))
		r, err := parse(full, path)
		if err != nil {
			return
		}
		if r.Region.Empty() || !r.Region.In(image.Rectangle{Max: full}) || min(r.Size.X, r.Size.Y) < 1 || !fits(r.Size) {
			t.Errorf("out of bounds: %+v", r)
		}
		if again, err := parse(full, r.Canonical()); err != nil || again != r {
			t.Errorf("%+v is spelled %s, which means %+v, %v", r, r.Canonical(), again, err)
		}
	})
}

func TestTilesShareLinesWithTheFiles(t *testing.T) {
	for own, want := range map[int]int{1024: 1024, 240: 240, 40: 160, 4096: 1024, 1500: 750, 1025: 512, 10000: 512} {
		if got := tileSide(own, 10000); got != want {
			t.Errorf("tiles of %d give %d, want %d", own, got, want)
		}
	}
}
