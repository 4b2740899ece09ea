package plan_test

import (
	"fmt"
	"image"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestInvalidOptionsGiveTheValidRange(t *testing.T) {
	f := inMemory(t, fixture.Read(t, fixture.ClassicLayers))
	levels := "from 0 to " + strconv.Itoa(f.Info().Levels)
	for _, c := range []struct {
		plan.Options
		want string
	}{
		{plan.Options{Region: new(image.Rect(97, 0, 100, 5))}, "from 0 to 96"},
		{plan.Options{Region: new(image.Rect(5, 5, 5, 9))}, "from 0 to 60"},
		{plan.Options{Reduce: f.Info().Levels + 1}, levels},
		{plan.Options{Reduce: -1}, levels},
		{plan.Options{Layers: -1}, "from 1 to 3"},
		{plan.Options{Bands: []int{0}}, "from 1 to 3"},
		{plan.Options{Bands: []int{4}}, "from 1 to 3"},
		{plan.Options{Bands: []int{2, 2}}, "twice"},
	} {
		if _, err := plan.Select(f.File, c.Options); fault.CodeOf(err) != fault.InvalidRequest || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want a refusal with %q", c.Options, err, c.want)
		}
	}
}

func TestRegionEdgesRoundUpOnTheCanvas(t *testing.T) {
	f := inMemory(t, fixture.Read(t, fixture.HTTiled)) // 100x75 at (3, 5)
	s := f.choose(t, plan.Options{Region: new(image.Rect(2, -4, 500, 9)), Reduce: 2})
	if s.Region != image.Rect(2, 0, 100, 9) || s.Bands[0].Rect != image.Rect(2, 2, 26, 4) || s.Samples() != 48 {
		t.Errorf("got the region %v, the band %v and %d samples", s.Region, s.Bands[0].Rect, s.Samples())
	}
	s = f.choose(t, plan.Options{Region: new(image.Rect(2, 0, 4, 9)), Reduce: 2})
	if s.Samples() != 0 || len(s.Parts(1000)) != 0 {
		t.Errorf("a region between two reduced pixels has %d samples in the parts %v", s.Samples(), s.Parts(1000))
	}
}

func TestKeys(t *testing.T) {
	stream := fixture.Read(t, fixture.ClassicLayers)
	rgb, ycc := inMemory(t, fixture.Wrap(stream, fixture.Colr(fixture.SRGB))), inMemory(t, fixture.Wrap(stream, fixture.Colr(fixture.SYCC)))
	all := rgb.choose(t, plan.Options{}).Key
	for _, o := range []plan.Options{{Raw: true}, {Layers: 3}, {Layers: 99}, {Bands: []int{1, 2, 3}}, {Region: new(image.Rect(0, 0, 999, 999))}} {
		if rgb.choose(t, o).Key != all {
			t.Errorf("%+v selects everything, but has a key of its own", o)
		}
	}
	seen := map[string]bool{}
	for _, o := range []plan.Options{{}, {Raw: true}, {Layers: 2}, {Reduce: 1}, {Bands: []int{1, 3, 2}}, {Bands: []int{1}}, {Region: new(image.Rect(0, 0, 9, 9))}} {
		key := ycc.choose(t, o).Key
		if seen[key] {
			t.Errorf("%+v shares its key", o)
		}
		seen[key] = true
	}
}

// checkCover verifies that the parts are small enough, and that their outputs give each sample once.
func checkCover(t *testing.T, f opened, s *plan.Selection, maxSamples int64) {
	t.Helper()
	for _, part := range s.Parts(maxSamples) {
		if part.Samples > maxSamples {
			t.Fatalf("part %+v exceeds %d samples", part, maxSamples)
		}
	}
	seen := map[[3]int]bool{}
	for _, u := range f.units(t, s, maxSamples) {
		for _, o := range u.Outputs {
			for i := range words(o.Rect) {
				sample := [3]int{o.Band, o.Rect.Min.X + i%o.Rect.Dx(), o.Rect.Min.Y + i/o.Rect.Dx()}
				if seen[sample] {
					t.Fatalf("sample %v is given twice", sample)
				}
				seen[sample] = true
			}
		}
	}
	if int64(len(seen)) != s.Samples() {
		t.Fatalf("the outputs give %d of %d samples", len(seen), s.Samples())
	}
}

func TestOrdinaryOutputsCanBeFused(t *testing.T) {
	f := inMemory(t, fixture.Read(t, fixture.ClassicLossless))
	for _, u := range f.units(t, f.choose(t, plan.Options{Region: new(image.Rect(5, 7, 80, 50))}), 2000) {
		for band, o := range u.Outputs {
			want := []plan.Tap{{Component: band, Repeat: image.Pt(1, 1)}}
			if len(u.Groups) != 1 || o.Mapping != plan.Direct || o.Rect != u.Groups[0].Rect || !slices.Equal(o.Taps, want) {
				t.Fatalf("output %+v of the groups %+v", o, u.Groups)
			}
		}
	}
}

func TestOnlyNeededComponentsArePlanned(t *testing.T) {
	picture := fixture.Generate(fixture.Spec{Width: 32, Height: 32, Components: 5})
	f := inMemory(t, fixture.OpenJPEG(t, picture, "-mct", "1"))
	for band, want := range map[int][]uint16{2: {0, 1, 2}, 5: {4}} {
		o := plan.Options{Bands: []int{band}}
		var got []uint16
		for _, b := range f.units(t, f.choose(t, o), 1<<20)[0].Blocks {
			got = append(got, b.Component)
		}
		if slices.Sort(got); !slices.Equal(slices.Compact(got), want) {
			t.Errorf("band %d took blocks of the components %v, want %v", band, got, want)
		}
		mustMatch(t, f.bands(t, o), []raster.Band{picture.Bands[band-1]}, 0)
	}
}

func TestLayersMatchOpenJPEG(t *testing.T) {
	data := fixture.OpenJPEG(t, fixture.Generate(fixture.Spec{Width: 70, Height: 50}), "-r", "20,8,3,1", "-M", "1")
	for layers := 1; layers <= 5; layers++ {
		mustMatch(t, inMemory(t, data).bands(t, plan.Options{Layers: layers}), fixture.Decompress(t, data, "-l", strconv.Itoa(layers)), 0)
	}
}

func TestOddGeometries(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	between := func(low, high int) int { return low + random.IntN(high-low+1) }
	for i := range 60 {
		origin, levels := image.Pt(between(0, 9), between(0, 9)), between(1, 5)
		picture := fixture.Generate(fixture.Spec{Seed: uint64(i), Width: between(1, 70), Height: between(1, 1+i), Origin: origin, Components: 3})
		side := 1 << between(1, 5)
		args := []string{
			"-num_decomps", strconv.Itoa(levels), "-block_size", "{4,8}", "-precincts", fmt.Sprintf("{%d,%d},{16,8}", side, side),
			"-tile_size", fmt.Sprintf("{%d,%d}", between(10, 60), between(10, 60)),
			"-prog_order", []string{"LRCP", "RLCP", "RPCL", "PCRL", "CPRL"}[i%5],
		}
		t.Run(fmt.Sprint(i, args), func(t *testing.T) {
			f := onStorage(t, fixture.OpenJPH(t, picture, args...))
			mustMatch(t, f.bands(t, plan.Options{}), picture.Bands, 0)
			o := plan.Options{Reduce: between(0, levels)}
			corner := image.Pt(random.IntN(picture.Width), random.IntN(picture.Height))
			f.checkRegion(t, o, image.Rectangle{Min: corner, Max: corner.Add(image.Pt(between(1, 30), between(1, 30)))}, f.bands(t, o))
			checkCover(t, f, f.choose(t, o), int64(between(3, 300)))
		})
	}
}

func TestRegionSelectsLittleAndThenReadsNothing(t *testing.T) {
	// An eighth of a 10980x10980 scene each way, in blocks and region too.
	picture := fixture.Generate(fixture.Spec{Width: 1372, Height: 1372})
	for _, args := range [][]string{nil, {"-t", "128,128", "-TLM"}, {"-c", "[32,32],[32,32],[32,32],[32,32],[32,32]", "-PLT"}} {
		data := fixture.OpenJPEG(t, picture, append(args, "-b", "8,8", "-n", "5")...)
		f := onStorage(t, data)
		s := f.choose(t, plan.Options{Region: new(image.Rect(601, 733, 665, 797))})
		units, selected := f.units(t, s, 1<<20), 0
		for _, u := range units {
			for _, b := range u.Blocks {
				selected += int(b.Bytes)
			}
		}
		if selected*50 > len(data) {
			t.Errorf("%v: the region selects %d of %d bytes", args, selected, len(data))
		}
		before := f.src.BytesRead()
		if !reflect.DeepEqual(f.units(t, s, 1<<20), units) || f.src.BytesRead() != before {
			t.Errorf("%v: planning again gave other units, or read %d bytes", args, f.src.BytesRead()-before)
		}
	}
}

func TestPartsOfOneTileArePlannedAtOnce(t *testing.T) {
	data := fixture.OpenJPEG(t, fixture.Generate(fixture.Spec{Width: 200, Height: 200}), "-n", "3", "-c", "[16,16]", "-r", "5,1", "-PLT")
	walked, seeking := inMemory(t, data), onStorage(t, data)
	want := walked.units(t, walked.choose(t, plan.Options{}), 1000)
	s := seeking.choose(t, plan.Options{})
	var group sync.WaitGroup
	for i, part := range s.Parts(1000) {
		group.Go(func() {
			if got, err := s.Plan(seeking.src, part); err != nil || !reflect.DeepEqual(got, want[i]) {
				t.Errorf("part %+v differs from the one planned by walking: %v", part, err)
			}
		})
	}
	group.Wait()
}
