package plan

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Subject is what a selection reads.
type Subject uint8

// The subjects other than Samples are 0 where the image is empty.
const (
	Samples      Subject = iota
	InternalMask         // the level's mask, as one band
	Coverage             // on the grids of the bands: whether the file holds the tile
)

// Declared tells in which ways a file marks pixels of a selection as empty. Raw components have none.
type Declared struct {
	Values  bool // no-data or saturation
	Alpha   int  // the number of the alpha band, or 0
	Mask    bool // there is an InternalMask
	Missing bool // the Coverage may be 0 somewhere in the region
}

// Any reports whether a pixel may be empty.
func (d Declared) Any() bool { return d != Declared{} }

// ByPixel reports whether emptiness may change from one pixel to the next, so that the wavelet would blend it with data.
func (d Declared) ByPixel() bool { return d.Values || d.Alpha > 0 || d.Mask }

func (s *Selection) declare(channels *container.ChannelMap) {
	empty, d := &s.file.Empty, &s.Declared
	d.Values = len(empty.Nodata) > 0 || len(empty.Saturated) > 0
	d.Mask = s.level.Mask != nil
	if channels.Meaning.Alpha {
		d.Alpha = len(channels.Channels)
	}
	// A cut within a cell shows only when that is opened.
	d.Missing = s.partial && (s.file.Cut != nil || !s.OnHost() && s.level.Codestreams() > 1)
	if !d.Missing && s.omittedIsEmpty() {
		// A shift may reach beyond the region, and so may a sample of a reduced grid.
		near := s.area.Inset(-maxReach << min(max(s.Reduce, 0), 20)).Intersect(s.level.Image)
		d.Missing = slices.ContainsFunc(s.Frames, func(frame int) bool { return s.level.Omits(frame, near) })
	}
}

// maxReach is the longest shift of an expression, in samples.
const maxReach = 1024

func (s *Selection) omittedIsEmpty() bool {
	return !s.file.Empty.OmittedIsFill || len(s.file.Empty.Nodata) > 0
}

// Nodata returns the values that mark a band's empty pixels, in the first of the frames. Alpha has none.
// If the file's NodataIsIndex, they are values of the raw component.
func (s *Selection) Nodata(band int) container.Values {
	return s.valuesOf(s.file.Empty.Nodata, 0, band)
}

// Saturated returns a band's values of saturation, in the first of the frames.
func (s *Selection) Saturated(band int) container.Values {
	return s.valuesOf(s.file.Empty.Saturated, 0, band)
}

func (s *Selection) valuesOf(table container.ValueTable, frame, band int) container.Values {
	number := s.Bands[band].Number
	if !s.Declared.Values || number == s.Declared.Alpha {
		return container.Values{}
	}
	return table.At(s.Frames[frame], number-1)
}

// sharedNodata is the one value that marks the empty pixels of all bands and frames, if there is one.
func (s *Selection) sharedNodata() raster.Decimal {
	if !s.Declared.Values || s.file.NodataIsIndex() {
		return ""
	}
	shared := s.Nodata(0).Value
	for frame := range s.Frames {
		for band := range s.Bands {
			if s.Bands[band].Number != s.Declared.Alpha && s.valuesOf(s.file.Empty.Nodata, frame, band).Value != shared {
				return ""
			}
		}
	}
	return shared
}

// needsMask reports whether pixels may be empty that hold neither the shared no-data value nor an alpha of 0.
func (s *Selection) needsMask() bool {
	nodata := s.Nodata(0)
	byValue := nodata != container.Values{} && (s.file.NodataIsIndex() || nodata.Low != nodata.High || s.Lossy())
	return byValue || s.Declared.Mask || s.Declared.Missing && s.Meaning.Nodata == ""
}

// Lossy reports whether the samples may differ from those that were encoded.
func (s *Selection) Lossy() bool {
	if s.level.Lossy() || s.OnHost() {
		return s.level.Lossy()
	}
	irreversible := func(c int) bool { return !s.model.Coding.Styles[c].Reversible }
	return s.Layers < s.model.Coding.Layers || slices.ContainsFunc(s.components, irreversible)
}

// fill gives the bits of a band's value in a cell that the file leaves out.
func (s *Selection) fill(frame, band int) uint64 {
	if s.file.NodataIsIndex() {
		return 0
	}
	return s.Bands[band].BitsOf(s.valuesOf(s.file.Empty.Nodata, frame, band).Value)
}

// placeCoverage turns the bands into flags on their own grids.
func (s *Selection) placeCoverage() {
	for i := range s.Bands {
		b := &s.Bands[i]
		b.Format, b.Rect = raster.Format{Depth: 8}, codestream.Scale(s.area, b.channel.Step, s.halvings())
	}
}

// coverageUnit is 1 where the file holds a part's tiles, and 0 where it omits them or a cut has taken them.
func (s *Selection) coverageUnit(src *source.Source, p Part) (*Unit, error) {
	b := builder{unit: &Unit{Sparse: true}}
	cover := func(onGrid image.Rectangle, held bool) {
		value := int32(0)
		if held {
			value = 1
		}
		for band := range s.Bands {
			b.addFlat(band, s.bandRect(band, Part{Plane: p.Plane, Rect: onGrid, clip: p.clip}), value)
		}
	}
	omitted := s.level.IsOmitted(s.cellOf(p))
	if omitted || !s.partial {
		cover(p.Rect, !omitted || !s.omittedIsEmpty())
		return b.unit, b.layOut()
	}
	c, err := s.level.Codestream(src, s.cellOf(p))
	if err != nil {
		return nil, err
	}
	if c.Stream == nil {
		cover(p.Rect, c.Cut == nil)
		return b.unit, b.layOut()
	}
	origin := s.level.Origin(p.Cell)
	for tile := range c.Stream.TilesOver(p.Rect.Sub(origin)) {
		lost, err := c.Stream.Lost(c.Source(src), tile)
		if err != nil {
			return nil, c.Locate(err)
		}
		cover(c.Stream.TileRect(tile).Add(origin).Intersect(p.Rect), !lost)
	}
	return b.unit, b.layOut()
}
