package analysis

import (
	"image"
	"testing"

	"github.com/subband-dev/subband/internal/query/zone"
)

func TestZonedBytesFollowZonesBandsAndBins(t *testing.T) {
	const square = `{"type": "Polygon", "coordinates": [[[0, 0], [0, 9], [9, 9], [9, 0], [0, 0]]]}`
	for name, c := range map[string]struct {
		options Options
		want    int64
	}{
		"a grid":         {Options{Grid: []int{10, 100}}, (26*3 + 1) * 2 * targetBytes},
		"a fine grid":    {Options{Grid: []int{1, 1}, Bins: 20}, (256*256 + 1) * 2 * (targetBytes + 20*numberBytes)},
		"two polygons":   {Options{Zones: zone.NewText([]byte("[" + square + "," + square + "]"))}, 3*2*targetBytes + 10*vertexBytes + textCopies*int64(2*len(square)+3)},
		"two rectangles": {Options{Zones: zone.NewText([]byte("[[0,0,1,1],[1,1,1,1]]"))}, 3*2*targetBytes + textCopies*21},
	} {
		if got := c.options.ZonedBytes(image.Pt(256, 256), 2); got != c.want {
			t.Errorf("%s: %d bytes, want %d", name, got, c.want)
		}
	}
}
