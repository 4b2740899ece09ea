package cpu

import (
	"image"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
)

// textbook is 1D_SR (T.800 F.3.6) on an interleaved signal that starts at position first.
func textbook(signal []float64, first int, reversible bool) {
	if len(signal) == 1 {
		if signal[0] /= float64(1 + first%2); reversible {
			signal[0] = math.Trunc(signal[0])
		}
		return
	}
	lift := func(parity int, update func(value, neighbours float64) float64) {
		last := len(signal) - 1
		for i := (parity + first) % 2; i <= last; i += 2 {
			signal[i] = update(signal[i], signal[max(i-1, 1-i)]+signal[min(i+1, 2*last-i-1)])
		}
	}
	if reversible {
		lift(0, func(v, n float64) float64 { return v - math.Floor((n+2)/4) })
		lift(1, func(v, n float64) float64 { return v + math.Floor(n/2) })
		return
	}
	lift(0, func(v, _ float64) float64 { return v * gain })
	lift(1, func(v, _ float64) float64 { return v / gain })
	for step, weight := range []float64{delta, gamma, beta, alpha} {
		lift(step%2, func(v, n float64) float64 { return v - weight*n })
	}
}

// textbook2D is 2D_SR (F.3.2), on rows that cover bounds.
func textbook2D(rows [][]float64, bounds image.Rectangle, reversible bool) {
	for _, row := range rows {
		textbook(row, bounds.Min.X, reversible)
	}
	column := make([]float64, len(rows))
	for x := range rows[0] {
		for y := range rows {
			column[y] = rows[y][x]
		}
		textbook(column, bounds.Min.Y, reversible)
		for y := range rows {
			rows[y][x] = column[y]
		}
	}
}

// neededOf is no more of a subband than the plan promises.
func neededOf(level *plan.Synthesis, o int) image.Rectangle {
	reach := 4
	if level.Reversible {
		reach = 2
	}
	needed, up := level.Out.Rect.Inset(-reach).Intersect(level.Bounds), image.Pt(1-o%2, 1-o/2)
	return image.Rectangle{needed.Min.Add(up).Div(2), needed.Max.Add(up).Div(2)}
}

// subbands fills level.In from the interleaved rows.
func subbands(level *plan.Synthesis, rows [][]float64) (arena []int32) {
	for o := range level.In {
		rect := neededOf(level, o)
		level.In[o] = plan.Plane{Offset: len(arena), Rect: rect}
		for y := rect.Min.Y; y < rect.Max.Y; y++ {
			for x := rect.Min.X; x < rect.Max.X; x++ {
				if v := rows[2*y+o/2-level.Bounds.Min.Y][2*x+o%2-level.Bounds.Min.X]; level.Reversible {
					arena = append(arena, int32(v))
				} else {
					arena = append(arena, int32(math.Float32bits(float32(v))))
				}
			}
		}
	}
	return arena
}

func randomWindow(r *rand.Rand, of image.Rectangle) image.Rectangle {
	corner := of.Min.Add(image.Pt(r.IntN(of.Dx()), r.IntN(of.Dy())))
	return image.Rectangle{corner, corner.Add(image.Pt(1+r.IntN(of.Dx()), 1+r.IntN(of.Dy())))}.Intersect(of)
}

func TestWaveletsAgreeWithTheTextbook(t *testing.T) {
	r, w := rand.New(rand.NewPCG(1, 1)), new(wavelet)
	for i := range 4000 {
		size := image.Pt(1+r.IntN(2<<r.IntN(5)), 1+r.IntN(2<<r.IntN(5)))
		if i%500 < 8 {
			size.X = pieceWidth
		}
		level := plan.Synthesis{Reversible: i%2 == 0, Bounds: image.Rectangle{Max: size}.Add(image.Pt(r.IntN(8), r.IntN(8)))}
		if level.Out.Rect = level.Bounds; i%4 < 2 {
			level.Out.Rect = randomWindow(r, level.Bounds)
		}
		rows := make([][]float64, size.Y)
		for y := range rows {
			for range size.X {
				rows[y] = append(rows[y], float64(r.IntN(2001)-1000))
			}
		}
		w.start(kernels, subbands(&level, rows), &level, level.Out.Rect)
		textbook2D(rows, level.Bounds, level.Reversible)
		out := level.Out.Rect.Sub(level.Bounds.Min)
		for y := out.Min.Y; y < out.Max.Y; y++ {
			row := w.nextRow()
			for x, want := range rows[y][out.Min.X:out.Max.X] {
				got := float64(floats(row)[x])
				if level.Reversible {
					got = float64(row[x])
				}
				if !(math.Abs(got-want) < 0.01) {
					t.Fatalf("%+v: value %d of row %d is %v, want %v", level, x, y, got, want)
				}
			}
		}
	}
}
