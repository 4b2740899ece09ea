package container

import (
	"crypto/sha256"
	"image"
	"math"
)

// Slice is what places a DICOM file of one frame in its series (PS3.3 C.7.6.2). It is never stored or shown whole.
type Slice struct {
	Series   [sha256.Size]byte // a hash of the series' UID, or zeros
	Instance int
	Numbered bool // it has an Instance

	Position    *[3]float64 // of the first pixel, in millimetres
	Orientation *[6]float64 // the directions of a row and of a column

	Size    image.Point
	Bands   int
	Spacing [2]float64
}

// Placed reports whether the slice says where it lies.
func (s *Slice) Placed() bool { return s.Position != nil && s.Orientation != nil }

// Depth is the position of another slice along this one's normal. Both must be Placed.
func (s *Slice) Depth(other *Slice) float64 {
	normal := normalOf(s.Orientation)
	return dot(normal, other.Position[:]) / math.Sqrt(dot(normal, normal))
}

func normalOf(o *[6]float64) []float64 {
	return []float64{o[1]*o[5] - o[2]*o[4], o[2]*o[3] - o[0]*o[5], o[0]*o[4] - o[1]*o[3]}
}

func dot(a, b []float64) float64 { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] }

// The elements that place a slice.
const (
	seriesTag      = 0x0020_000E
	instanceTag    = 0x0020_0013
	positionTag    = 0x0020_0032
	orientationTag = 0x0020_0037
)

func (s *Slice) take(r *elementReader, e element) error {
	texts, err := r.texts(e)
	var numbers []float64
	for _, text := range texts {
		if n := parseDecimal(text); n.present && math.Abs(n.value) < 1e12 {
			numbers = append(numbers, n.value)
		}
	}
	switch {
	case e.tag == seriesTag && texts[0] != "":
		s.Series = sha256.Sum256([]byte(texts[0]))
	case e.tag == instanceTag && len(numbers) == 1:
		s.Instance, s.Numbered = int(numbers[0]), true
	case e.tag == positionTag && len(numbers) == 3:
		s.Position = (*[3]float64)(numbers)
	case e.tag == orientationTag && len(numbers) == 6:
		if normal := normalOf((*[6]float64)(numbers)); dot(normal, normal) > 0.5 { // Some writers fill it with zeros.
			s.Orientation = (*[6]float64)(numbers)
		}
	}
	return err
}

// keepSlice completes the slice of a file that is one.
func (f *File) keepSlice(s Slice) {
	if l := &f.Levels[0]; l.Frames == 1 && !f.tiled {
		s.Size, s.Bands, s.Spacing = l.Image.Size(), len(l.declared.Channels), f.spacing
		f.slice = &s
	}
}
