package main

import (
	"context"
	"fmt"
	"image"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// A recipe makes a workload's files. Each is another crop of a photograph with seeded sensor noise,
// so that no two are equal and bit rates are those of real captures.
type recipe struct {
	files, width, height, components, depth int
	gain, noise                             float64 // on the photograph's 8 bits; the noise's deviation
	encoder                                 []string
}

var (
	htLossless   = []string{"ojph_compress", "-reversible", "true"}
	classicLossy = []string{"opj_compress", "-I", "-r", "10"}
)

var recipes = map[string]recipe{
	"ht-tiles":       {2048, 256, 256, 3, 8, 1, 1.5, htLossless},
	"ht-frames":      {16, 3840, 2160, 3, 12, 16, 12, htLossless},
	"ht-lossy":       {16, 3840, 2160, 3, 12, 16, 12, []string{"ojph_compress", "-qstep", "0.012"}},
	"classic-tiles":  {2048, 256, 256, 3, 8, 1, 1.5, classicLossy},
	"classic-frames": {16, 3840, 2160, 3, 8, 1, 1.5, classicLossy},
	"classic-slices": {1024, 512, 512, 1, 12, 8, 6, []string{"opj_compress"}},
	"classic-scene": {1, 10980, 10980, 1, 15, 24, 20,
		[]string{"opj_compress", "-t", "1024,1024", "-n", "5", "-c", "[256,256]", "-PLT", "-threads", "ALL_CPUS"}},
}

// generate writes the workloads that the folder lacks.
func generate(ctx context.Context, s settings, log io.Writer) error {
	photo, err := readPhoto(s.photo)
	if err != nil {
		return err
	}
	for _, w := range workloads {
		folder := filepath.Join(s.folder, w.name)
		if _, err := os.Stat(folder); err == nil {
			continue
		}
		r := recipes[w.name].scaled(s.share)
		_, _ = fmt.Fprintf(log, "writing %s: %d of %dx%d\n", folder, r.files, r.width, r.height)
		if err := r.write(ctx, photo, folder); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return nil
}

// scaled has that share of the files, or of the area of a single one.
func (r recipe) scaled(share float64) recipe {
	if r.files == 1 {
		r.width, r.height = int(float64(r.width)*math.Sqrt(share)), int(float64(r.height)*math.Sqrt(share))
	} else {
		r.files = max(1, int(float64(r.files)*share))
	}
	return r
}

// write works aside and renames, so that an interrupted run leaves no half workload.
func (r recipe) write(ctx context.Context, photo *image.RGBA, folder string) error {
	aside := folder + ".part"
	if err := os.RemoveAll(aside); err != nil {
		return err
	}
	if err := os.MkdirAll(aside, 0o755); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for seed := range r.files {
		group.Go(func() error {
			return r.encode(ctx, r.netpbm(photo, seed), filepath.Join(aside, fmt.Sprintf("%04d", seed)))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return os.Rename(aside, folder)
}

func (r recipe) encode(ctx context.Context, netpbm []byte, stem string) error {
	raw := stem + map[int]string{1: ".pgm", 3: ".ppm"}[r.components]
	if err := os.WriteFile(raw, netpbm, 0o644); err != nil {
		return err
	}
	arguments := slices.Concat(r.encoder[1:], []string{"-i", raw, "-o", stem + ".j2c"})
	if out, err := exec.CommandContext(ctx, r.encoder[0], arguments...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s, which scripts/bench installs: %w\n%s", r.encoder[0], err, out)
	}
	return os.Remove(raw)
}

func (r recipe) netpbm(photo *image.RGBA, seed int) []byte {
	random, size, top := rand.New(rand.NewPCG(uint64(seed), 0)), photo.Rect.Size(), 1<<r.depth-1
	out := fmt.Appendf(nil, "P%d\n%d %d\n%d\n", 5+r.components/3, r.width, r.height, top)
	x0, y0 := random.IntN(size.X), random.IntN(size.Y)
	for y := range r.height {
		row := photo.Pix[mirror(y0+y, size.Y)*photo.Stride:]
		for x := range r.width {
			for _, value := range row[4*mirror(x0+x, size.X):][:r.components] {
				sample := min(max(int(math.Round(float64(value)*r.gain+random.NormFloat64()*r.noise)), 0), top)
				if r.depth > 8 {
					out = append(out, byte(sample>>8))
				}
				out = append(out, byte(sample))
			}
		}
	}
	return out
}

func mirror(i, size int) int {
	i %= 2 * size
	return min(i, 2*size-1-i)
}
