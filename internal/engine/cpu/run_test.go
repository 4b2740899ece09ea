package cpu

import (
	"bytes"
	"context"
	"errors"
	"image"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/moments"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func newTask(t testing.TB, src *source.Source, options plan.Options) backend.Task {
	t.Helper()
	file, err := container.Open(src, container.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	selection, err := plan.Select(file, options)
	if err != nil {
		t.Fatal(err)
	}
	return backend.Task{Source: src, Selection: selection}
}

var shared = New(Config{})

func runOne(ctx context.Context, task backend.Task) (backend.Result, error) {
	result := shared.Run(ctx, []backend.Task{task})[0]
	return result, result.Err
}

// runParts is runOne in parts of the given size, planned from src and then changed.
func runParts(ctx context.Context, task backend.Task, samples int64, src *source.Source, change func(*plan.Unit)) (backend.Result, error) {
	result := shared.interactive.runParts(ctx, task, task.Selection.Parts(samples), func(part plan.Part) (*plan.Unit, error) {
		unit, err := task.Selection.Plan(src, part)
		change(unit)
		return unit, err
	})
	return result, result.Err
}

func unchanged(*plan.Unit) {}

func onStorage(data []byte) *source.Source {
	return source.FromReaderAt(bytes.NewReader(data), int64(len(data)))
}

// decode returns the pixels, having checked that a run in small parts from storage gives their moments.
func decode(t *testing.T, data []byte, options plan.Options) []raster.Band {
	t.Helper()
	task := newTask(t, source.FromBytes(data), options)
	task.Pixels = task.Selection.NewImage()
	if _, err := runOne(t.Context(), task); err != nil {
		t.Fatal(err)
	}
	bands := task.Pixels.Bands
	task.Source, task.Pixels = onStorage(data), nil
	result, err := runParts(t.Context(), task, task.Selection.Samples()/5+1, task.Source, unchanged)
	if err != nil {
		t.Fatal(err)
	}
	for i, band := range bands {
		var want moments.Moments
		if samples := fixture.Samples(band); len(samples) > 0 {
			want = reduce(samples)
		}
		if result.Moments[i] != want {
			t.Errorf("band %d: moments are %+v, and the pixels have %+v", i+1, result.Moments[i], want)
		}
	}
	return bands
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func TestLosslessFiles(t *testing.T) {
	for _, name := range []string{fixture.HTLossless, fixture.HTTiled, fixture.ClassicLossless, fixture.Saturated, fixture.Checkerboard} {
		t.Run(name, func(t *testing.T) {
			check(t, fixture.Compare(decode(t, fixture.Read(t, name), plan.Options{}), fixture.Original(t, name).Bands, 0))
		})
	}
}

func TestLossyFilesAgreeWithOpenJPEG(t *testing.T) {
	for _, name := range []string{fixture.HTLossy, fixture.ClassicLayers} {
		data := fixture.Read(t, name)
		check(t, fixture.Compare(decode(t, data, plan.Options{}), fixture.Decompress(t, data), 1))
		check(t, fixture.Compare(decode(t, data, plan.Options{Reduce: 2, Layers: 1}), fixture.Decompress(t, data, "-r", "2", "-l", "1"), 1))
	}
}

func TestEveryClassicMode(t *testing.T) {
	picture := fixture.Generate(fixture.Spec{Seed: 3, Width: 70, Height: 45, Depth: 12})
	for _, mode := range []string{"1", "2", "4", "8", "16", "32", "5", "11", "63"} {
		t.Run(mode, func(t *testing.T) {
			data := fixture.OpenJPEG(t, picture, "-n", "3", "-M", mode, "-r", "6,2,1")
			check(t, fixture.Compare(decode(t, data, plan.Options{}), picture.Bands, 0))
			check(t, fixture.Compare(decode(t, data, plan.Options{Layers: 2}), fixture.Decompress(t, data, "-l", "2"), 0))
		})
	}
}

func TestRegionsOfAnImageOfSeveralPieces(t *testing.T) {
	picture := fixture.Generate(fixture.Spec{Seed: 4, Width: 2*pieceWidth + 31, Height: 2*pieceHeight + 7, Origin: image.Pt(3, 1)})
	r := rand.New(rand.NewPCG(2, 1))
	for peak, args := range map[int][]string{0: nil, 3: {"-qstep", "0.002"}} {
		data := fixture.OpenJPH(t, picture, args...)
		whole := decode(t, data, plan.Options{})
		check(t, fixture.Compare(whole, picture.Bands, peak))
		for range 4 {
			region := randomWindow(r, image.Rect(0, 0, picture.Width, picture.Height))
			check(t, fixture.Compare(decode(t, data, plan.Options{Region: &region}), []raster.Band{fixture.Crop(whole[0], region)}, 0))
		}
	}
}

func TestPalette(t *testing.T) {
	spec := fixture.Spec{Seed: 5, Width: 40, Height: 33, Depth: 2}
	picture, column := fixture.Generate(spec), []int32{900, 7, 1023}
	data := fixture.Wrap(fixture.OpenJPH(t, picture), fixture.Colr(fixture.Gray),
		fixture.Pclr(raster.Format{Depth: 10}, column), fixture.Cmap(fixture.Mapping{}))
	indices := fixture.Samples(picture.Bands[0])
	spec.Depth = 10
	want := fixture.Paint(spec, func(_, x, y int) int32 { return column[min(indices[y*spec.Width+x], 2)] })
	check(t, fixture.Compare(decode(t, data, plan.Options{}), want.Bands, 0))
}

func TestSubsampledYCC(t *testing.T) {
	spec := fixture.Spec{Seed: 6, Width: 66, Height: 38, Components: 3, Subsampling: []image.Point{{1, 1}, {2, 2}, {2, 2}}}
	picture := fixture.Generate(spec)
	luma, blue, red := fixture.Samples(picture.Bands[0]), fixture.Samples(picture.Bands[1]), fixture.Samples(picture.Bands[2])
	spec.Subsampling = nil
	want := fixture.Paint(spec, func(c, x, y int) int32 {
		cb, cr := float64(blue[y/2*33+x/2]-128), float64(red[y/2*33+x/2]-128)
		chroma := []float64{1.402 * cr, -0.344136*cb - 0.714136*cr, 1.772 * cb}[c]
		return int32(min(max(float64(luma[y*66+x])+chroma+0.5, 0), 255))
	})
	data := fixture.Wrap(fixture.OpenJPH(t, picture), fixture.Colr(fixture.SYCC))
	check(t, fixture.Compare(decode(t, data, plan.Options{}), want.Bands, 1))
}

func TestTheFirstDamagedBlockIsReported(t *testing.T) {
	data := fixture.OpenJPH(t, fixture.Generate(fixture.Spec{Seed: 7, Width: 1024, Height: 512}), "-tile_size", "{512,512}")
	task := newTask(t, source.FromBytes(data), plan.Options{})
	var wants []error
	for _, part := range task.Selection.Parts(largestPart) {
		unit, err := task.Selection.Plan(task.Source, part)
		if err != nil {
			t.Fatal(err)
		}
		first := len(unit.Blocks) / 2 * (1 - part.Tile) // so that the second tile fails sooner
		for _, b := range unit.Blocks[first:] {
			data[unit.Ranges[b.Ranges.First].End()-1] = 0xFF
		}
		wants = append(wants, unit.BlockError(first, block.BadSuffixLength))
	}
	for range 20 {
		if _, err := runOne(t.Context(), task); fault.CodeOf(err) != fault.Malformed || err.Error() != wants[0].Error() {
			t.Fatalf("got %v, want %v", err, wants[0])
		}
	}
	nothingIsHeld(t)
}

func TestFailuresReleaseEverything(t *testing.T) {
	data := fixture.Read(t, fixture.HTTiled)
	for want, sabotage := range map[string]func(*plan.Unit, context.CancelFunc){
		"context canceled": func(_ *plan.Unit, cancel context.CancelFunc) { cancel() },
		"out of range":     func(u *plan.Unit, _ context.CancelFunc) { u.Ranges = nil },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		task := newTask(t, source.FromBytes(data), plan.Options{})
		_, err := runParts(ctx, task, largestPart, task.Source, func(u *plan.Unit) { sabotage(u, cancel) })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		cancel()
		nothingIsHeld(t)
	}
}

func TestStorageErrorsAreNotTheFilesFault(t *testing.T) {
	data := fixture.Read(t, fixture.HTLossless)
	task := newTask(t, source.FromBytes(data), plan.Options{})
	intact := task.Source
	task.Source = source.FromReaderAt(bytes.NewReader(data[:len(data)/2]), int64(len(data)))
	if _, err := runParts(t.Context(), task, largestPart, intact, unchanged); !errors.Is(err, io.EOF) || fault.CodeOf(err) != "" {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentRunsKeepApart(t *testing.T) {
	var runs sync.WaitGroup
	for _, name := range []string{fixture.HTLossless, fixture.HTLossy, fixture.HTTiled, fixture.ClassicLayers, fixture.Saturated} {
		task := newTask(t, source.FromBytes(fixture.Read(t, name)), plan.Options{})
		want, err := runOne(t.Context(), task)
		check(t, err)
		for range 8 {
			runs.Go(func() {
				if got, err := runOne(t.Context(), task); err != nil || !slices.Equal(got.Moments, want.Moments) {
					t.Errorf("%s: got %+v (%v), want %+v", name, got.Moments, err, want.Moments)
				}
			})
		}
	}
	runs.Wait()
}

func BenchmarkRun(b *testing.B) {
	picture := fixture.Generate(fixture.Spec{Seed: 8, Width: 1024, Height: 1024, Components: 3})
	for name, encode := range map[string]func(*testing.B) []byte{
		"ht-lossless":      func(b *testing.B) []byte { return fixture.OpenJPH(b, picture) },
		"ht-lossy":         func(b *testing.B) []byte { return fixture.OpenJPH(b, picture, "-qstep", "0.05") },
		"classic-lossless": func(b *testing.B) []byte { return fixture.OpenJPEG(b, picture) },
		"classic-lossy":    func(b *testing.B) []byte { return fixture.OpenJPEG(b, picture, "-I", "-r", "10") },
	} {
		b.Run(name, func(b *testing.B) {
			task := newTask(b, source.FromBytes(encode(b)), plan.Options{})
			for b.Loop() {
				_, err := runOne(b.Context(), task)
				check(b, err)
			}
			b.ReportMetric(float64(task.Selection.Samples())*float64(b.N)/1e6/b.Elapsed().Seconds(), "Msamples/s")
		})
	}
}
