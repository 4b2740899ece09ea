package container

import (
	"unsafe"

	"github.com/subband-dev/subband/internal/raster"
)

// Emptiness is what a file declares about pixels that hold no data. Its reader fills it in once, and queries turn it into masks.
// Three more declarations stand elsewhere: alpha in a level's ChannelMap, Level.Mask, and the cells that have no bytes.
type Emptiness struct {
	// Nodata holds the stored values that mark an empty pixel. The option nodata=V replaces it.
	Nodata ValueTable
	// Saturated holds values that are no measurement either, and that nodata=V does not replace.
	Saturated ValueTable
	// OmittedIsFill is set where a writer omits the cells that hold only the no-data value, or else zeros, as GDAL does.
	// Otherwise an omitted cell is empty, as in a slide.
	OmittedIsFill bool
}

// Values is a range of stored values, with both ends. The zero value holds none.
type Values struct{ Low, High raster.Decimal }

// Only returns the range that holds just v.
func Only(v raster.Decimal) Values { return Values{v, v} }

// Between returns the range from a to b, which may come in either order.
func Between(a, b int) Values {
	return Values{raster.DecimalOf(float64(min(a, b))), raster.DecimalOf(float64(max(a, b)))}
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
