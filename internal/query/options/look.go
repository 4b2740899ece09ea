package options

import (
	"cmp"

	"github.com/subband-dev/subband/internal/view"
)

// Look says what a picture shows.
func (s Set) Look() view.Look {
	return view.Look{Bands: s.Bands, BandNames: s.BandNames, Frame: *cmp.Or(s.Frame, new(0)), Color: s.Plan().Color,
		Window: s.Window, AutoWindow: s.AutoWindow, Nodata: s.Nodata, Rescale: s.Rescale, Stored: s.Stored, Partial: s.Partial}
}
