package raster

import "slices"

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
}

// Scaled returns the shading that shows v*scale + offset as s shows v.
func (s Shading) Scaled(scale, offset float64) Shading {
	if s.LUT != nil { // It takes only the stored values.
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
