package conformance

import (
	"fmt"
	"image"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// recipe is a picture and a way to encode it.
type recipe struct {
	name string
	fixture.Spec
	ht, lossy      bool
	levels, layers int
	args           string // the encoder's other options
	// unreadable holds options that change no sample, and with which OpenJPEG cannot read its own file.
	unreadable string
}

// sample is an encoded recipe.
type sample struct {
	recipe
	original []raster.Band
	data     []byte
	readable []byte // data, or the same samples without the recipe's unreadable options
}

func (r recipe) encode(t *testing.T) sample {
	t.Helper()
	s, err := r.try(t)
	must(t, fmt.Sprintf("%+v", r), err)
	return s
}

// try fails when the encoder refuses the recipe, or writes a file in which OpenJPEG does not find the picture.
func (r recipe) try(t *testing.T) (sample, error) {
	t.Helper()
	picture := fixture.Generate(r.Spec)
	data, err := r.compress(t, picture)
	if err != nil {
		return sample{}, err
	}
	decoded, err := fixture.TryDecompress(t, data)
	if err != nil {
		return sample{}, err
	}
	loss := 0
	if r.lossy {
		loss = 2 + 1<<picture.Bands[0].Depth/8
	}
	s := sample{r, picture.Bands, data, data}
	if r.unreadable != "" {
		r.args += " " + r.unreadable
		if s.data, err = r.compress(t, picture); err != nil {
			return sample{}, err
		}
	}
	return s, fixture.Compare(decoded, picture.Bands, loss)
}

func (r recipe) compress(t *testing.T, picture *fixture.Picture) ([]byte, error) {
	t.Helper()
	args := strings.Fields(r.args)
	if r.ht {
		if r.lossy {
			args = append(args, "-qstep", "0.002")
		}
		if r.levels == 0 {
			avoidLowestValue(picture.Bands)
		}
		return fixture.TryOpenJPH(t, picture, append(args, "-num_decomps", strconv.Itoa(r.levels))...)
	}
	if r.lossy {
		args = append(args, "-I")
	}
	if r.layers > 1 {
		ratios := "1"
		for i := 1; i < r.layers; i++ {
			ratios = fmt.Sprintf("%.2f,%s", 1.5+30*float64(i*i)/float64(r.layers*r.layers), ratios)
		}
		args = append(args, "-r", ratios)
	}
	return fixture.TryOpenJPEG(t, picture, append(args, "-n", strconv.Itoa(r.levels+1))...)
}

// avoidLowestValue steps around OpenJPH's loss of that value when there is no wavelet.
func avoidLowestValue(bands []raster.Band) {
	for _, band := range bands {
		samples := fixture.Samples(band)
		for i, v := range samples {
			samples[i] = max(v, band.Min()+1)
		}
		band.SetRow(0, 0, samples)
	}
}

// extremes are the cases that chance would seldom find.
func extremes() []recipe {
	type spec = fixture.Spec
	list := []recipe{
		{name: "classic-1x1", Spec: spec{Width: 1, Height: 1}},
		{name: "classic-1x1-odd", Spec: spec{Width: 1, Height: 1, Origin: image.Pt(7, 5)}, levels: 2},
		{name: "ht-1x1", Spec: spec{Width: 1, Height: 1, Components: 3}, ht: true, levels: 5},
		{name: "ht-row", Spec: spec{Width: 300, Height: 1, Origin: image.Pt(1, 1)}, ht: true, levels: 3},
		{name: "ht-column-97", Spec: spec{Width: 1, Height: 300}, ht: true, lossy: true, levels: 3},
		{name: "classic-no-wavelet", Spec: spec{Width: 70, Height: 67, Components: 3, Depth: 16}},
		{name: "classic-no-wavelet-97", Spec: spec{Width: 70, Height: 67, Components: 3}, lossy: true},
		{name: "ht-no-wavelet", Spec: spec{Width: 70, Height: 67, Components: 3}, ht: true, args: "-colour_trans false"},
		{name: "classic-300-components", Spec: spec{Width: 16, Height: 9, Components: 300}, levels: 1},
		{name: "classic-60-layers", Spec: spec{Width: 128, Height: 90, Depth: 12}, levels: 3, layers: 60},
		{name: "classic-tiny-precincts", Spec: spec{Width: 21, Height: 18, Depth: 16}, levels: 2, args: "-c [4,4],[2,2],[2,2] -p PCRL"},
		{name: "ht-tiny-precincts", Spec: spec{Width: 45, Height: 38}, ht: true, levels: 2, args: "-precincts {2,2} -prog_order CPRL"},
		{name: "ht-tiny-tiles", Spec: spec{Width: 23, Height: 19}, ht: true, levels: 2, args: "-tile_size {3,2}"},
		{name: "classic-wide-blocks", Spec: spec{Width: 1100, Height: 9}, levels: 0, args: "-b 1024,4"},
		{name: "classic-tall-blocks", Spec: spec{Width: 9, Height: 1100}, levels: 0, args: "-b 4,1024"},
		{name: "ht-long-blocks", Spec: spec{Width: 2100, Height: 18}, ht: true, levels: 1, args: "-block_size {1024,4}"},
		{name: "ht-crosswise-blocks", Spec: spec{Width: 18, Height: 2100}, ht: true, levels: 1, args: "-block_size {4,1024}"},
		{name: "classic-poc", Spec: spec{Width: 60, Height: 50, Components: 3}, levels: 3, args: "-POC T1=0,0,1,2,3,CPRL/T1=2,0,1,4,3,RLCP"},
		// OpenJPEG ends some layers a byte early, which garbles a segmentation symbol read from beyond the last byte.
		{name: "classic-symbols-at-layer-ends", Spec: spec{Width: 400, Height: 300}, levels: 3, layers: 3, args: "-M 32 -b 16,16"},
		// OpenJPEG writes surplus packets for the empty resolutions of the last tile.
		{name: "classic-surplus-packets", Spec: spec{Width: 36, Height: 20, Components: 3}, levels: 2, args: "-t 34,20 -p RLCP", unreadable: "-TP R"},
		{name: "ht-unlike-depths", Spec: spec{Width: 40, Height: 33, Components: 3, Depths: []int{16, 3, 9}}, ht: true, levels: 2},
		{name: "classic-20-bit", Spec: spec{Width: 131, Height: 129, Depth: 20, Signed: true}, levels: 1},
		{name: "classic-22-bit", Spec: spec{Width: 66, Height: 41, Depth: 22}, levels: 3},
		{name: "ht-24-bit", Spec: spec{Width: 131, Height: 129, Depth: 24, Signed: true}, ht: true, levels: 4},
		{name: "ht-26-bit", Spec: spec{Width: 66, Height: 41, Depth: 26}, ht: true, levels: 2},
	}
	for _, mode := range []int{1, 2, 4, 8, 16, 32, 63} {
		list = append(list, recipe{name: fmt.Sprint("classic-mode-", mode),
			Spec: spec{Width: 90, Height: 75, Depth: 14}, levels: 1, layers: 5, args: fmt.Sprint("-M ", mode)})
	}
	return list
}

// randomSample draws recipes until the encoder manages one: opj_compress runs out of buffer on about one in five.
// Our decoder has no say in the choice.
func randomSample(t *testing.T, seed int) sample {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(seed), 2))
	for draws := 1; ; draws++ {
		s, err := randomRecipe(seed, random).try(t)
		if err == nil || draws == 10 {
			must(t, "ten recipes in a row failed", err)
			return s
		}
	}
}

// randomRecipe cycles through the coders, depths and progressions with the seed, and draws the rest.
func randomRecipe(seed int, random *rand.Rand) recipe {
	r := recipe{ht: seed%2 == 1, lossy: random.IntN(3) == 0, levels: 1 + random.IntN(4)}
	r.Spec = fixture.Spec{
		Seed: uint64(seed), Width: 17 + random.IntN(120), Height: 17 + random.IntN(120),
		Components: 1 + 2*random.IntN(2), Depth: 1 + seed/2%16, Signed: random.IntN(3) == 0,
	}
	if random.IntN(2) == 0 {
		r.Origin = image.Pt(random.IntN(40), random.IntN(40))
	}
	if r.Components == 3 && random.IntN(3) == 0 {
		step := image.Pt(2+random.IntN(2), 1+random.IntN(2))
		r.Subsampling = []image.Point{{1, 1}, step, step}
		r.Origin = r.Origin.Sub(image.Pt(r.Origin.X%step.X, r.Origin.Y%step.Y))
	}

	// Each option is given as OpenJPEG and as OpenJPH spell it.
	add := func(classic, ht string, values ...any) {
		if r.ht {
			classic = ht
		}
		r.args += " " + fmt.Sprintf(classic, values...)
	}
	add("-p %s", "-prog_order %s", []string{"LRCP", "RLCP", "RPCL", "PCRL", "CPRL"}[seed%5])
	add("-b %d,%d", "-block_size {%d,%d}", 4<<random.IntN(5), 4<<random.IntN(5))
	if random.IntN(2) == 0 {
		add("-c [%d,%d]", "-precincts {%d,%d}", 2<<r.levels<<random.IntN(3), 2<<r.levels<<random.IntN(3))
	}
	if random.IntN(2) == 0 {
		size := image.Pt(17+random.IntN(50), 17+random.IntN(50))
		corner := image.Pt(max(r.Origin.X-random.IntN(12), 0), max(r.Origin.Y-random.IntN(12), 0))
		add("-t %d,%d", "-tile_size {%d,%d}", size.X, size.Y)
		add("-T %d,%d", "-tile_offset {%d,%d}", corner.X, corner.Y)
	}
	if random.IntN(3) == 0 {
		add("-TLM -TP %s", "-tlm_marker true -tileparts %s", []string{"R", "C"}[random.IntN(2)])
	}
	if !r.ht {
		r.layers = 1 + random.IntN(5)
		r.args += fmt.Sprintf(" -M %d %s", random.IntN(64)*random.IntN(2), []string{"", "-PLT", "-SOP", "-SOP -EPH -PLT"}[random.IntN(4)])
	}
	return r
}
