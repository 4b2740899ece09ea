package container

import (
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/raster"
)

// Linear maps a stored value v to v*Scale + Offset.
type Linear struct {
	Scale  float64 `json:"scale"`
	Offset float64 `json:"offset"`
}

func (l *Linear) usable() bool {
	sum := l.Scale + l.Offset
	return l.Scale != 0 && !math.IsNaN(sum) && !math.IsInf(sum, 0)
}

// Units tells how stored values become the quantity that they measure: by one of the first three, or not at all.
type Units struct {
	Rescale  *Linear
	Rescales []Linear // one for each of the file's bands, where they differ
	Table    *raster.LUT
	Mapped   *[2]float64 // the stored values that have such a quantity; nil is all
	Unit     string      // such as "HU", if the file says

	Unreadable bool // the file has units, but they make no sense
}

// Equal reports whether every stored value means the same in both.
func (u *Units) Equal(other *Units) bool {
	sameTable := u.Table == other.Table ||
		u.Table != nil && other.Table != nil && u.Table.First == other.Table.First && slices.Equal(u.Table.Values, other.Table.Values)
	return sameTable && sameValue(u.Rescale, other.Rescale) && slices.Equal(u.Rescales, other.Rescales) &&
		sameValue(u.Mapped, other.Mapped) && u.Unit == other.Unit
}

func sameValue[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

// Display is how a frame's values are to be understood and shown.
type Display struct {
	Units
	// Shading is about the values in those units, or with ShadesStored about the stored ones.
	raster.Shading
	ShadesStored bool
}

// Display returns what the file says of a frame. Callers must not change it.
func (f *File) Display(frame int) *Display {
	if len(f.displays) == 0 {
		return new(Display)
	}
	return &f.displays[min(frame, len(f.displays)-1)]
}

// StoredShading completes the shading that a level's channels have, for the stored values of the frame.
func (d *Display) StoredShading(s raster.Shading) raster.Shading {
	s.Window, s.Curve = d.Window, d.Curve
	switch {
	case d.ShadesStored:
	case d.Table != nil && s.Window == nil:
		low, high := d.Table.Range()
		s.LUT, s.Window = d.Table, &[2]float64{low, high}
	case d.Table != nil:
		s.LUT = d.Table
	case d.Rescale != nil && s.Window != nil:
		s = s.Scaled(1/d.Rescale.Scale, -d.Rescale.Offset/d.Rescale.Scale)
	}
	return s
}
