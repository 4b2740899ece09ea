package container

import (
	"cmp"
	"context"
	"errors"
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Defects is what is wrong with a file. Each list keeps its first maxListed entries, and its count has them all.
type Defects struct {
	Departures       []Departure   `json:"departures"` // by offset
	DepartureCount   int           `json:"departure_count"`
	DamagedTiles     []DamagedTile `json:"damaged_tiles"`
	DamagedTileCount int           `json:"damaged_tile_count"`

	seen    map[departureKey]bool
	damaged map[Tile]bool
}

const maxListed = 1000

// Departure is a place where a file breaks its standard.
type Departure struct {
	Code   string `json:"code"`
	Offset int64  `json:"offset"` // in the file
	Detail string `json:"detail"`
}

type departureKey struct {
	code   string
	offset int64
}

// Tile is a part of an image that is coded by itself: a tile of a slide, or else of a frame's codestream.
type Tile struct {
	Level  int    `json:"level"`
	Frame  int    `json:"frame"`
	Number int    `json:"tile"`
	Region [4]int `json:"region"` // x, y, width and height in full-resolution pixels
}

// Rect is the tile's Region.
func (t Tile) Rect() image.Rectangle {
	return image.Rect(t.Region[0], t.Region[1], t.Region[0]+t.Region[2], t.Region[1]+t.Region[3])
}

// DamagedTile is a tile that does not decode in full, with the first fault in it.
type DamagedTile struct {
	Tile
	Code   fault.Code `json:"code"`             // "malformed" or "truncated"
	Offset int64      `json:"offset,omitempty"` // in the file, where known
	Detail string     `json:"detail"`
}

// NoDefects returns empty lists, which JSON shows as such.
func NoDefects() Defects {
	return Defects{Departures: []Departure{}, DamagedTiles: []DamagedTile{}, seen: map[departureKey]bool{}, damaged: map[Tile]bool{}}
}

// damageIn returns the error if it blames the file's bytes, and otherwise nil.
func damageIn(err error) *fault.Error {
	if e, ok := errors.AsType[*fault.Error](err); ok && (e.Code == fault.Malformed || e.Code == fault.Truncated) {
		return e
	}
	return nil
}

// IsDamage reports whether an error blames the file's bytes.
func IsDamage(err error) bool { return damageIn(err) != nil }

// AddFault lists damage that belongs to no tile as a departure, and returns any other error.
func (s *Defects) AddFault(src *source.Source, err error) error {
	e := damageIn(err)
	if e == nil {
		return err
	}
	offset := e.Offset
	if e.Code == fault.Truncated {
		offset = src.Size()
	}
	s.add(Departure{Code: string(e.Code), Offset: offset, Detail: e.Detail})
	return nil
}

// AddDamage lists a tile whose error blames the file's bytes, and returns any other error.
func (s *Defects) AddDamage(t Tile, err error) error {
	e := damageIn(err)
	if e == nil {
		return err
	}
	if !s.damaged[t] {
		s.damaged[t] = true
		if s.DamagedTileCount++; s.DamagedTileCount <= maxListed {
			s.DamagedTiles = append(s.DamagedTiles, DamagedTile{Tile: t, Code: e.Code, Offset: e.Offset, Detail: e.Detail})
		}
	}
	return nil
}

// Damaged reports whether AddDamage has the tile.
func (s *Defects) Damaged(t Tile) bool { return s.damaged[t] }

// Sort puts the lists in the file's order.
func (s *Defects) Sort() {
	slices.SortStableFunc(s.Departures, func(a, b Departure) int { return cmp.Compare(a.Offset, b.Offset) })
	slices.SortFunc(s.DamagedTiles, func(a, b DamagedTile) int { return cmp.Or(a.Level-b.Level, a.Frame-b.Frame, a.Number-b.Number) })
}

func (s *Defects) add(d Departure) {
	if key := (departureKey{d.Code, d.Offset}); !s.seen[key] {
		s.seen[key] = true
		if s.DepartureCount++; s.DepartureCount <= maxListed {
			s.Departures = append(s.Departures, d)
		}
	}
}

// addWarnings takes those that blame the file.
func (s *Defects) addWarnings(warnings []fault.Warning) {
	for _, w := range warnings {
		if w.Offset > 0 {
			s.add(Departure{Code: w.Code, Offset: w.Offset, Detail: w.Detail})
		}
	}
}

// FindDefects reads every header of the file, and goes on past damage. It decodes no code-block.
func (f *File) FindDefects(ctx context.Context, src *source.Source, s *Defects) error {
	if err := s.AddFault(src, f.Cut); err != nil {
		return err
	}
	s.addWarnings(f.warnings)
	for level := range f.Levels {
		s.addWarnings(f.Levels[level].declared.Warnings)
		var current *Codestream
		err := f.eachTile(src, level, func(t Tile, c *Codestream, err error) error {
			if err == nil && c != current {
				current, err = c, f.findCodestreamDefects(src, c, s)
			}
			if err == nil {
				err = f.findTileDefects(src, c, t, s)
			}
			return cmp.Or(s.AddDamage(t, err), ctx.Err())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *File) findCodestreamDefects(src *source.Source, c *Codestream, s *Defects) error {
	if c.Stream == nil {
		return c.Cut
	}
	found, err := c.Stream.Departures(c.Source(src))
	if err != nil {
		return c.Locate(err)
	}
	// DICOM gives every fragment an even length (PS3.5 A.4).
	if padding := c.Stream.Padding(); padding.Length > 1 || padding.Length == 1 && f.kind != "dicom" {
		found = append(found, codestream.Departure(padding.Offset, "trailing_bytes", "%d bytes follow the EOC marker", padding.Length))
	}
	s.addWarnings(c.Warnings)
	s.addWarnings(c.locateAll(append(found, c.remarks...)))
	return nil
}

func (f *File) findTileDefects(src *source.Source, c *Codestream, t Tile, s *Defects) error {
	if c.Stream == nil {
		return nil
	}
	first, end := t.Number, t.Number+1
	if f.tiled {
		first, end = 0, c.Stream.TileCount()
	}
	for number := first; number < end; number++ {
		found, err := c.Stream.VerifyTile(c.Source(src), number)
		if s.addWarnings(c.locateAll(slices.Clone(found))); err != nil {
			return c.Locate(err)
		}
	}
	return nil
}

// Tiles visits the tiles of a level, frame by frame.
func (f *File) Tiles(src *source.Source, level int, visit func(Tile) error) error {
	var last Tile
	return f.eachTile(src, level, func(t Tile, _ *Codestream, err error) error {
		if err != nil && !IsDamage(err) {
			return err
		}
		if t == last { // in another plane
			return nil
		}
		last = t
		return visit(t)
	})
}

// eachTile gives each tile with its codestream in each plane, or with why that does not open. Such a frame counts as one tile.
// A cell on the host comes once, with a Codestream that has no Stream.
func (f *File) eachTile(src *source.Source, level int, visit func(Tile, *Codestream, error) error) error {
	l := &f.Levels[level]
	for frame := range l.Frames {
		tile := func(number int, rect image.Rectangle) Tile {
			r := l.Lift(rect)
			return Tile{Level: level, Frame: frame, Number: number, Region: [4]int{r.Min.X, r.Min.Y, r.Dx(), r.Dy()}}
		}
		if l.OnHost() {
			for number, rect := range l.HostCellsOver(frame, 0, l.Image) {
				if err := visit(tile(number, rect), &l.Model, l.cutOver(src, frame, rect)); err != nil {
					return err
				}
			}
			continue
		}
		for i := range l.cellCount() * l.planes {
			cell := Cell{Frame: frame, Plane: i % l.planes, Number: i / l.planes}
			c, err := l.Codestream(src, cell)
			if f.tiled || err != nil || c.Stream == nil {
				if err := visit(tile(cell.Number, l.CellRect(cell.Number)), c, err); err != nil {
					return err
				}
				continue
			}
			for number := range c.Stream.TileCount() {
				if err := visit(tile(number, c.Stream.TileRect(number)), c, nil); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
