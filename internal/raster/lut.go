package raster

import (
	"math"
	"slices"
)

// LUT is a lookup table over whole numbers. It is never changed once made.
type LUT struct {
	First  int       // the input of Values[0]
	Values []float32 // at least one; NaN where an input has no value
}

// At gives an input outside the table the nearest entry.
func (t *LUT) At(v float64) float32 {
	return t.Values[int(min(max(v-float64(t.First), 0), float64(len(t.Values)-1)))]
}

// Range gives the lowest and the highest value of a table without NaN.
func (t *LUT) Range() (low, high float64) {
	return float64(slices.Min(t.Values)), float64(slices.Max(t.Values))
}

// IsWhole reports whether every value is a whole number that float32 holds exactly.
func (t *LUT) IsWhole() bool {
	return !slices.ContainsFunc(t.Values, func(v float32) bool { return float64(v) != math.Trunc(float64(v)) || max(v, -v) > 1<<24 })
}

// Shading is how a file wants its values shown. It changes views only.
type Shading struct {
	// LUT, if set, turns the values into those that Window is about.
	LUT *LUT
	// Window holds the values at the ends of the grey scale, or is nil.
	Window *[2]float64
	// Curve holds at least two shades from 0 to 1, at equal steps across Window. Nil is a straight line.
	Curve []float32
	// Inverted is set when a shade of 0 is white.
	Inverted bool
	// Lab is set if the first three bands are CIELab.
	Lab *Lab
}

// Lab tells how three bands stand for L*, a* and b*.
type Lab struct {
	Ends  [3][2]float64 // at the lowest and at the highest value of each band's format
	Wraps bool          // a* and b* are two's complement in an unsigned format, so Ends holds once their top bit is flipped
}

// Scaled returns the shading that shows v*scale + offset as s shows v.
func (s Shading) Scaled(scale, offset float64) Shading {
	if s.LUT != nil || s.Lab != nil { // They take only the stored values.
		s = Shading{Inverted: s.Inverted}
	}
	if s.Window != nil {
		a, b := s.Window[0]*scale+offset, s.Window[1]*scale+offset
		s.Window = &[2]float64{min(a, b), max(a, b)}
	}
	if scale < 0 {
		curve := slices.Clone(s.Curve)
		for i := range curve {
			curve[i] = 1 - s.Curve[len(curve)-1-i]
		}
		s.Curve, s.Inverted = curve, !s.Inverted
	}
	return s
}

// Through returns the shading for values that have gone through a table.
func (s Shading) Through(table *LUT) Shading {
	if s.LUT != table { // The window is about the stored values.
		return Shading{Inverted: s.Inverted}
	}
	s.LUT = nil
	return s
}
