package gpu

import (
	"fmt"
	"image"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/gpu/internal/reduce"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/expr"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/storage/source"
)

const chunkValues = reduce.ChunkBytes / 4

var (
	nan      = float32(math.NaN())
	infinity = float32(math.Inf(1))

	arraysMade atomic.Int64
)

func generate(n int, value func(i int, r *rand.Rand) float32) []float32 {
	values, r := make([]float32, n), rand.New(rand.NewPCG(4, uint64(n)))
	for i := range values {
		values[i] = value(i, r)
	}
	return values
}

func noise(_ int, r *rand.Rand) float32 { return float32(1e6 + r.NormFloat64()) }

// momentsOf asks for the moments of the whole of a file's first band.
func momentsOf(t testing.TB, src *source.Source, hints container.Hints) *scan.Scan {
	t.Helper()
	file, err := container.OpenAs(src, container.Limits{}, hints)
	if err != nil {
		t.Fatal(err)
	}
	selection, err := plan.Select(file, plan.Options{})
	if err != nil {
		t.Fatal(err)
	}
	band, domain := selection.Bands[0], scan.Int32
	if band.Array != nil {
		domain = scan.DomainOf(band.Array.Type)
	}
	low, high := domain.Range()
	return &scan.Scan{
		Bounds: band.Rect, Zones: []scan.Zone{{band.Rect}}, Values: []scan.Value{{}}, Targets: []scan.Target{{}},
		Images: []scan.Operand{{ID: fmt.Sprint("array ", arraysMade.Add(1)), Source: src, Selection: selection, Repeat: image.Pt(1, 1)}},
		Inputs: []scan.Input{{Domain: domain, Low: low, High: high}},
	}
}

func floatScan(t testing.TB, values []float32) *scan.Scan {
	t.Helper()
	return momentsOf(t, source.FromBytes(pack.View[byte](values)), container.Hints{DType: "float32"})
}

func npyHeader(dtype, shape string, fortran bool) []byte {
	order := map[bool]string{false: "False", true: "True"}[fortran]
	return fmt.Appendf(nil, "\x93NUMPY\x01\x00\x76\x00%-117s\n", fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", dtype, order, shape))
}

// npyOf is a file of float32 values with that shape.
func npyOf(values []float32, shape string, fortran bool) *source.Source {
	return source.FromBytes(append(npyHeader("<f4", shape, fortran), pack.View[byte](values)...))
}

func within(s *scan.Scan, r image.Rectangle) *scan.Scan {
	part := *s
	part.Zones = []scan.Zone{{r}}
	return &part
}

func reduceFast(t testing.TB, pool *Pool, s *scan.Scan) backend.Result {
	t.Helper()
	result, err := pool.Scan(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range pool.workers() {
		if w.device.Status().Kernels > 1 {
			t.Fatal("the general kernel was built")
		}
	}
	return result
}

func exactly(f *big.Float) *big.Rat {
	if f == nil {
		return new(big.Rat)
	}
	r, _ := f.Rat(nil)
	return r
}

// digits spells out a tally in full.
func digits(t scan.Tally) string {
	return fmt.Sprint(t.Count, t.Min, t.Max, t.PositiveInfinities, t.NegativeInfinities, exactly(t.Sum), exactly(t.Squares))
}

// floatErrors checks what must be exact. It returns the error of the sum as a share of the sum of
// magnitudes, and the relative error of the variance.
func floatErrors(t testing.TB, got scan.Tally, values []float32) (sumError, varianceError float64) {
	t.Helper()
	var want scan.Tally
	var finite, sum, magnitudes, spread float64
	for _, v := range values {
		key := scan.KeyOfFloat32(v)
		switch {
		case v != v:
			continue
		case v == infinity:
			want.PositiveInfinities++
		case v == -infinity:
			want.NegativeInfinities++
		default:
			finite, sum, magnitudes = finite+1, sum+float64(v), magnitudes+math.Abs(float64(v))
		}
		if want.Count++; want.Count == 1 {
			want.Min = key
		}
		want.Min, want.Max = min(want.Min, key), max(want.Max, key)
	}
	if want.Sum, want.Squares = got.Sum, got.Squares; got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	for _, v := range values {
		if v > -infinity && v < infinity {
			d := float64(v) - sum/finite
			spread += d * d
		}
	}
	total := exactly(got.Sum)
	gotSum, _ := total.Float64()
	total.Mul(total, total).Quo(total, big.NewRat(int64(max(finite, 1)), 1))
	gotSpread, _ := total.Sub(exactly(got.Squares), total).Float64()
	const tiny = math.SmallestNonzeroFloat64
	return math.Abs(gotSum-sum) / (magnitudes + tiny), math.Abs(gotSpread-spread) / (spread + tiny)
}

func requireClose(t testing.TB, got scan.Tally, values []float32) {
	t.Helper()
	if sum, variance := floatErrors(t, got, values); !(sum <= 2.5e-7 && variance <= 2e-6) {
		t.Fatalf("the sum is off by %.2g of the magnitudes, and the variance by %.2g", sum, variance)
	}
}

func startingWith(first float32, rest func(int, *rand.Rand) float32) func(int, *rand.Rand) float32 {
	return func(i int, r *rand.Rand) float32 {
		if i == 0 {
			return first
		}
		return rest(i, r)
	}
}

func oneOf(values ...float32) func(int, *rand.Rand) float32 {
	return func(_ int, r *rand.Rand) float32 { return values[r.IntN(len(values))] }
}

func TestFloatMomentsKeepTheirDigits(t *testing.T) {
	skipIfShort(t)
	pool, minusZero := newPool(t, Config{DeviceMemory: 64 << 20}), math.Float32frombits(1<<31)
	uniform := func(_ int, r *rand.Rand) float32 { return r.Float32() }
	for name, value := range map[string]func(int, *rand.Rand) float32{
		"1e6 and noise":       noise,
		"after a zero":        startingWith(0, noise),
		"after a near miss":   startingWith(1e6+3000, noise),
		"after 1e12":          startingWith(1e12, noise),
		"after NaN":           startingWith(nan, noise),
		"after -Inf":          startingWith(-infinity, noise),
		"uniform":             uniform,
		"uniform after -1e9":  startingWith(-1e9, uniform),
		"0.99 after 2":        startingWith(2, oneOf(0.99)),
		"centred":             func(_ int, r *rand.Rand) float32 { return float32(r.NormFloat64()) },
		"twenty decades":      func(_ int, r *rand.Rand) float32 { return float32(math.Pow(10, 20*r.Float64()-10)) },
		"a falling ramp":      func(i int, _ *rand.Rand) float32 { return -0.1 * float32(i) },
		"neighbouring floats": oneOf(1e6, 1e6, 1e6, math.Nextafter32(1e6, 0)),
		"mostly NaN":          oneOf(nan, nan, -nan, math.Float32frombits(0x7F80_0001), 1e6, 1e6+1),
		"infinities":          oneOf(infinity, -infinity, nan, 3, -0.5),
		"only +Inf":           oneOf(infinity, nan),
		"only -Inf":           oneOf(-infinity),
		"only NaN":            oneOf(nan),
		"zeros":               oneOf(0, minusZero),
		"up to -0":            oneOf(-1, minusZero),
		"constant":            oneOf(0.1, nan),
		"constant and huge":   oneOf(-math.MaxFloat32),
		"constant and tiny":   oneOf(1e-42),
		"denormals among one": oneOf(1e-42, -1e-42, 1),
	} {
		t.Run(name, func(t *testing.T) {
			for _, n := range []int{1, 7, 1025, chunkValues, 2*chunkValues + 4099} {
				values := generate(n, value)
				requireClose(t, reduceFast(t, pool, floatScan(t, values)).Tallies[0], values)
			}
		})
	}
}

func TestWholeNumbersAreSummedExactly(t *testing.T) {
	pool := newPool(t, Config{DeviceMemory: 64 << 20})
	for name, value := range map[string]func(int, *rand.Rand) float32{
		"bits":         oneOf(0, 1),
		"gappy bytes":  oneOf(0, 1, 77, 255, nan),
		"signed words": func(_ int, r *rand.Rand) float32 { return float32(r.IntN(1<<16) - 1<<15) },
		"counting":     func(i int, _ *rand.Rand) float32 { return float32(i) },
	} {
		for _, n := range []int{3, 1000, 3*chunkValues + 77} {
			values := generate(n, value)
			if off, _ := floatErrors(t, reduceFast(t, pool, floatScan(t, values)).Tallies[0], values); off != 0 {
				t.Errorf("the sum of %d of %s is off by %.2g", n, name, off)
			}
		}
	}
}

func TestFloatsBeyondFloat32SquaresGoTheExactWay(t *testing.T) {
	pool := newPool(t, Config{DeviceMemory: 64 << 20})
	for _, choices := range [][]float32{{1e30, 2e30}, {1e-30, 2e-30}, {1e-42, 3e-42, 0}, {-math.MaxFloat32, math.MaxFloat32, 1}} {
		values := generate(5000, oneOf(choices...))
		result, err := pool.Scan(t.Context(), floatScan(t, values))
		if err != nil {
			t.Fatal(err)
		}
		requireClose(t, result.Tallies[0], values)
	}
}

func TestOnlyPlainRunsOfFloatsTakeTheFastWay(t *testing.T) {
	values := generate(600, noise)
	rows := func() *scan.Scan { return momentsOf(t, npyOf(values, "20, 30", false), container.Hints{}) }
	columns := momentsOf(t, npyOf(values, "20, 30", true), container.Hints{})
	with := func(change func(*scan.Scan)) *scan.Scan {
		s := rows()
		change(s)
		return s
	}
	for name, c := range map[string]struct {
		scan *scan.Scan
		want []float32
	}{
		"all":             {rows(), values},
		"rows":            {within(rows(), image.Rect(0, 3, 30, 9)), values[90:270]},
		"part of a row":   {within(rows(), image.Rect(5, 1, 8, 2)), values[35:38]},
		"Fortran columns": {within(columns, image.Rect(2, 0, 5, 20)), values[40:100]},
		"Fortran rows":    {scan: within(columns, image.Rect(0, 3, 30, 9))},
		"a box":           {scan: within(rows(), image.Rect(1, 1, 9, 9))},
		"interleaved":     {scan: momentsOf(t, npyOf(values, "10, 30, 2", false), container.Hints{})},
		"nodata":          {scan: with(func(s *scan.Scan) { s.Inputs[0].HasNodata = true })},
		"a valid range":   {scan: with(func(s *scan.Scan) { s.Inputs[0].High-- })},
		"a mask":          {scan: with(func(s *scan.Scan) { s.Values[0].Mask = expr.Program{{}} })},
		"counts":          {scan: with(func(s *scan.Scan) { s.Ask = scan.AskCounts })},
	} {
		run, ok := floatRun(c.scan)
		if ok != (c.want != nil) {
			t.Errorf("%s: taken as a plain run: %v", name, ok)
		} else if ok {
			if got := values[(run.Offset-128)/4:][:run.Length/4]; !slices.Equal(got, c.want) {
				t.Errorf("%s: the run is %+v", name, run)
			}
		}
	}
}

func TestARequestUploadsOnlyWhatIsMissing(t *testing.T) {
	for _, devices := range []int{1, 3} {
		pool, values := newPool(t, Config{DeviceMemory: 16 << 20, DevicesPerAdapter: devices}), generate(6*chunkValues+5, noise)
		s := floatScan(t, values)
		for _, step := range []struct{ first, end, uploads int }{
			{70_001, 140_003, 70_002}, {70_001, 140_003, 0}, {80_000, 80_001, 0}, {3, 200_000, 129_995}, {0, len(values), len(values) - 199_997}, {0, len(values), 0},
		} {
			before := uploaded(pool)
			result := reduceFast(t, pool, within(s, image.Rect(step.first, 0, step.end, 1)))
			requireClose(t, result.Tallies[0], values[step.first:step.end])
			if got := uploaded(pool) - before; got != 4*int64(step.uploads) || (result.Cache == cache.Hit) != (got == 0) {
				t.Errorf("%d devices, %+v: %d values were uploaded, as a %v", devices, step, got/4, result.Cache)
			}
		}
	}
}

func TestFloatDigitsDependOnNeitherDevicesNorBudget(t *testing.T) {
	skipIfShort(t)
	budget := smallBudget()
	values := generate(int(10*budget/4), func(i int, r *rand.Rand) float32 { return float32(i%1000) + r.Float32() })
	s := momentsOf(t, npyOf(values, fmt.Sprint(len(values), ","), false), container.Hints{})
	want := reduceFast(t, newPool(t, Config{}), s).Tallies[0]
	requireClose(t, want, values)

	three := newPool(t, Config{DeviceMemory: 12 * budget, DevicesPerAdapter: 3})
	small := newPool(t, Config{DeviceMemory: budget, SpillBytes: 2 * budget})
	for _, pool := range []*Pool{three, small, small} {
		if got := reduceFast(t, pool, s).Tallies[0]; digits(got) != digits(want) {
			t.Errorf("got %s, want %s", digits(got), digits(want))
		}
	}
	for _, d := range three.Devices() {
		if d.Memory.Slots < 3*budget {
			t.Errorf("one of three devices holds only %d bytes", d.Memory.Slots)
		}
	}
	if d := small.Devices()[0]; d.Memory.Used > budget || d.Memory.Spilled > 2*budget || d.Spills == 0 || d.Reloads == 0 {
		t.Errorf("the small device: %+v", d)
	}
}
