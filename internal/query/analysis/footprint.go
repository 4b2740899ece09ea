package analysis

import (
	"image"
)

// What one band of one zone takes at its peak, from the scan to the JSON text.
const (
	targetBytes = 2 << 10
	numberBytes = 80 // for each of its bins and percentiles

	vertexBytes = 32 // as written, and in pixels
	textCopies  = 2  // the properties, which may be most of the text, are copied and then written out

	typicalCategories = 256
)

// ZonedBytes estimates the memory that answering a request with a grid or zones takes.
func (o *Options) ZonedBytes(region image.Point, bands int) int64 {
	var zones, geometry float64
	if o.Zones != nil {
		if list, err := o.Zones.List(); err == nil {
			zones, geometry = float64(len(list.Shapes)), float64(list.Vertices*vertexBytes+textCopies*len(o.Zones.Bytes()))
		}
	}
	if len(o.Grid) == 2 && o.Grid[0] > 0 && o.Grid[1] > 0 {
		zones = float64((region.X-1)/o.Grid[0]+1) * float64((region.Y-1)/o.Grid[1]+1)
	}
	targets, each := min((zones+1)*float64(bands), maxTargets), o.bins()+len(o.Percentiles)
	if o.Categorical {
		each += typicalCategories
	}
	return int64(geometry + targets*targetBytes + min(targets*float64(each), maxNumbers)*numberBytes)
}
