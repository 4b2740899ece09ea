package analysis

import (
	"bytes"
	"cmp"
	"image"
)

// What one band of one zone takes at its peak, from the scan to the JSON text.
const (
	targetBytes = 2 << 10
	numberBytes = 80 // for each of its bins and percentiles

	typicalCategories = 256
)

// ZonedBytes estimates the memory that answering a question with a grid or zones takes, without reading the zones.
func (q *Options) ZonedBytes(region image.Point, bands int) int64 {
	zones := float64(cmp.Or(bytes.Count(q.Zones, []byte(`"coordinates"`)), bytes.Count(q.Zones, []byte("["))))
	if len(q.Grid) == 2 && q.Grid[0] > 0 && q.Grid[1] > 0 {
		zones = float64((region.X-1)/q.Grid[0]+1) * float64((region.Y-1)/q.Grid[1]+1)
	}
	targets, each := min((zones+1)*float64(bands), maxTargets), q.bins()+len(q.Percentiles)
	if q.Categorical {
		each += typicalCategories
	}
	return int64(targets*targetBytes + min(targets*float64(each), maxNumbers)*numberBytes)
}
