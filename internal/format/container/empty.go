package container

import (
	"image"
	"sync"
	"unsafe"

	"github.com/subband-dev/subband/internal/raster"
)

// Emptiness is what a file declares about pixels that hold no data. Its reader fills it in once, and queries turn it into masks.
// Three more declarations stand elsewhere: alpha in a level's ChannelMap, Level.Mask, and the cells that have no bytes.
type Emptiness struct {
	// Nodata holds the stored values that mark an empty pixel. The option nodata=V replaces it.
	Nodata ValueTable
	// Saturated holds the values at the top of the range that are no measurement either. nodata=V does not replace them.
	Saturated ValueTable
	// OmittedIsFill is set where a writer omits the cells that hold only the no-data value, or else zeros, as GDAL does.
	// Otherwise an omitted cell is empty, as in a slide.
	OmittedIsFill bool
	// Lossy is set where the container knows of lossy coding, which smears the no-data values. The 9/7 wavelet need not be told.
	Lossy bool

	// Smears keeps what queries have measured of that, for as long as the file is open. The entries are theirs.
	Smears sync.Map
}

// A mask that a reader computes has a byte for each pixel: maskedIn for data, and otherwise 0.
var maskFormat = raster.Format{Depth: 8}

const maskedIn = 255

// Values is a range of stored values, with both ends. The zero value holds none.
type Values struct {
	Low, High raster.Decimal
	Value     raster.Decimal // the one that the file names, for whoever can take only one
}

// Only returns the range that holds just v.
func Only(v raster.Decimal) Values { return Values{Low: v, High: v, Value: v} }

// Between returns the range from a value to a limit on either side of it.
func Between(value, limit int) Values {
	decimal := func(v int) raster.Decimal { return raster.DecimalOf(float64(v)) }
	return Values{Low: decimal(min(value, limit)), High: decimal(max(value, limit)), Value: decimal(value)}
}

// ValueTable holds Values by frame, and then by band. A list with one entry holds for all frames, or all bands.
type ValueTable [][]Values

// Everywhere returns the table that has v for all frames and bands.
func Everywhere(v Values) ValueTable { return ValueTable{{v}} }

// At returns the values of a frame and a band, both counted from 0.
func (t ValueTable) At(frame, band int) Values {
	if len(t) == 0 {
		return Values{}
	}
	bands := t[min(frame, len(t)-1)]
	if len(bands) == 0 {
		return Values{}
	}
	return bands[min(band, len(bands)-1)]
}

func (t ValueTable) hostBytes() (size int64) {
	for _, bands := range t {
		size += int64(unsafe.Sizeof(bands)) + int64(len(bands))*int64(unsafe.Sizeof(Values{}))
	}
	return size
}

// Omits reports whether the file leaves out one of a frame's cells over a rectangle of the level.
func (l *Level) Omits(frame int, over image.Rectangle) bool {
	for cell := range l.cellsOfFrame(frame, over) {
		if l.IsOmitted(cell) {
			return true
		}
	}
	return false
}

// IsOmitted reports whether the file leaves out a cell.
func (l *Level) IsOmitted(c Cell) bool {
	return (l.OnHost() || l.others != nil) && l.place(c).Length == 0
}

// NodataIsIndex reports whether the no-data values are indices of a palette, and not values of the bands.
func (f *File) NodataIsIndex() bool { return f.hasPalette }

// EmptyInfo describes what a file declares empty, in the first band of its first frame.
type EmptyInfo struct {
	Nodata       raster.Decimal   `json:"nodata,omitempty"`
	NodataRange  []raster.Decimal `json:"nodata_range,omitempty"` // low and high, if more than Nodata is empty
	Mask         bool             `json:"mask,omitempty"`         // a TIFF's internal mask
	MissingTiles bool             `json:"missing_tiles,omitempty"`
}

func (f *File) emptyInfo() EmptyInfo {
	l, nodata := &f.Levels[0], f.Empty.Nodata.At(0, 0)
	info := EmptyInfo{Nodata: nodata.Value, Mask: l.Mask != nil}
	if nodata.Low != nodata.High {
		info.NodataRange = []raster.Decimal{nodata.Low, nodata.High}
	}
	for frame := 0; frame < l.Frames && !info.MissingTiles; frame++ {
		info.MissingTiles = l.Omits(frame, l.Image)
	}
	return info
}
