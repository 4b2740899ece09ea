package codestream

import (
	"image"
	"iter"
	"math"

	"github.com/subband-dev/subband/internal/raster"
)

// Size is the geometry that the SIZ marker segment gives (T.800 A.5.1), on the reference grid.
type Size struct {
	Capabilities uint16 // Rsiz
	Image        image.Rectangle
	TileOrigin   image.Point
	TileSize     image.Point
	Tiles        image.Point // across and down
	Components   []Component
}

// Component is the format and the subsampling of one component.
type Component struct {
	raster.Format
	Step image.Point
}

const (
	maxComponents = 16384
	maxTiles      = 65535
	maxDepth      = 31
	part2Flag     = 0x8000 // in Rsiz
	capFlag       = 0x4000 // in Rsiz: CAP says more
)

// TileCount is the number of tiles.
func (s *Size) TileCount() int { return s.Tiles.X * s.Tiles.Y }

// TileRect is the part of the image in a tile.
func (s *Size) TileRect(number int) image.Rectangle {
	corner := s.TileOrigin.Add(image.Pt(number%s.Tiles.X*s.TileSize.X, number/s.Tiles.X*s.TileSize.Y))
	return image.Rectangle{Min: corner, Max: corner.Add(s.TileSize)}.Intersect(s.Image)
}

// TileAt gives the column and row of the tile that holds a point of the image.
func (s *Size) TileAt(p image.Point) image.Point {
	return image.Pt((p.X-s.TileOrigin.X)/s.TileSize.X, (p.Y-s.TileOrigin.Y)/s.TileSize.Y)
}

// TilesOver yields the tiles that a rectangle within the image touches, in row order.
func (s *Size) TilesOver(r image.Rectangle) iter.Seq[int] {
	return func(yield func(int) bool) {
		if r.Empty() {
			return
		}
		first, last := s.TileAt(r.Min), s.TileAt(r.Max.Sub(image.Pt(1, 1)))
		for row := first.Y; row <= last.Y; row++ {
			for column := first.X; column <= last.X; column++ {
				if !yield(row*s.Tiles.X + column) {
					return
				}
			}
		}
	}
}

// Scale maps a rectangle of the reference grid to a grid with the given step, reduced by 2^reduce.
// Every edge rounds up (T.800 B-12 and B-14), so rectangles that abut still do.
func Scale(r image.Rectangle, step image.Point, reduce int) image.Rectangle {
	if step.X > 1 {
		r.Min.X, r.Max.X = ceilDiv(r.Min.X, step.X), ceilDiv(r.Max.X, step.X)
	}
	if step.Y > 1 {
		r.Min.Y, r.Max.Y = ceilDiv(r.Min.Y, step.Y), ceilDiv(r.Max.Y, step.Y)
	}
	n := uint8(reduce)
	return image.Rectangle{
		Min: image.Pt(ceilShift(r.Min.X, n), ceilShift(r.Min.Y, n)),
		Max: image.Pt(ceilShift(r.Max.X, n), ceilShift(r.Max.Y, n)),
	}
}

func ceilDiv(a, b int) int         { return (a + b - 1) / b }
func ceilShift(a int, n uint8) int { return -(-a >> (n & 63)) }

func (s *Size) read(seg segment, limits Limits) error {
	b := seg.body
	if len(b) < 39 || len(b) != 36+3*be16(b[34:]) {
		return seg.badLength()
	}
	var points [4]image.Point
	for i := range points {
		x, y := be32(b[2+8*i:]), be32(b[6+8*i:])
		if max(x, y) > math.MaxInt/4 {
			return Unsupported("coordinates too large for a 32-bit program")
		}
		points[i] = image.Pt(int(x), int(y))
	}
	s.Capabilities = uint16(be16(b))
	s.Image = image.Rectangle{Min: points[1], Max: points[0]}
	s.TileSize, s.TileOrigin = points[2], points[3]
	if s.Image.Empty() {
		return seg.malformed("gives an empty image, from %v to %v", s.Image.Min, s.Image.Max)
	}
	if err := s.readComponents(seg, limits); err != nil {
		return err
	}
	if err := s.countTiles(seg); err != nil {
		return err
	}
	return limits.CheckTiles(float64(s.TileCount()))
}

func (s *Size) readComponents(seg segment, limits Limits) error {
	list := seg.body[36:]
	if len(list)/3 > maxComponents {
		return seg.malformed("gives %d components, and the most is %d", len(list)/3, maxComponents)
	}
	if err := limits.CheckComponents(float64(len(list) / 3)); err != nil {
		return err
	}
	s.Components = make([]Component, len(list)/3)
	samples := 0.0
	for i := range s.Components {
		b := list[3*i:]
		c := Component{
			Format: raster.Format{Depth: int(b[0]&0x7F) + 1, Signed: b[0]&0x80 != 0},
			Step:   image.Pt(int(b[1]), int(b[2])),
		}
		switch {
		case c.Depth > 38:
			return seg.malformed("gives component %d a depth of %d bits", i, c.Depth)
		case c.Depth > maxDepth:
			return Unsupported("a depth of %d bits (the most is %d)", c.Depth, maxDepth)
		case c.Step.X == 0 || c.Step.Y == 0:
			return seg.malformed("subsamples component %d by zero", i)
		}
		s.Components[i] = c
		r := Scale(s.Image, c.Step, 0)
		samples += float64(r.Dx()) * float64(r.Dy())
	}
	return limits.CheckSamples(samples)
}

func (s *Size) countTiles(seg segment) error {
	first := image.Rectangle{Min: s.TileOrigin, Max: s.TileOrigin.Add(s.TileSize)}
	if !s.Image.Min.In(first) {
		return seg.malformed("puts the first pixel %v outside the first tile %v", s.Image.Min, first)
	}
	s.Tiles = s.TileAt(s.Image.Max.Sub(image.Pt(1, 1))).Add(image.Pt(1, 1))
	if s.Tiles.X > maxTiles/s.Tiles.Y {
		return seg.malformed("gives %d by %d tiles, and the most is %d in all", s.Tiles.X, s.Tiles.Y, maxTiles)
	}
	return nil
}
