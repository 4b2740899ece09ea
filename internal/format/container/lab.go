package container

import "github.com/subband-dev/subband/internal/raster"

// labEncoding tells how samples stand for L*, a* and b* (T.801 M.11.7.4.1).
type labEncoding struct {
	ranges [3]float64 // from the lowest sample to the highest
	// The sample that stands for 0 is a fraction of all that the depth holds, plus an offset.
	zeros, offsets [3]float64
	wraps          bool // as in raster.Lab
}

// The encodings of ICC profiles and of TIFF. They differ only in the top bit of a* and b*.
var (
	iccLab  = labEncoding{ranges: [3]float64{100, 255, 255}, zeros: [3]float64{0, 0.5, 0.5}}
	tiffLab = labEncoding{ranges: iccLab.ranges, zeros: iccLab.zeros, wraps: true}
)

// declaredLab reads the parameters of a colour specification box: a range and an offset for each channel.
func declaredLab(data []byte) *labEncoding {
	var e labEncoding
	for i := range e.ranges {
		e.ranges[i], e.offsets[i] = float64(be32(data[8*i:])), float64(be32(data[8*i+4:]))
	}
	return &e
}

// of applies the encoding to three channels. The samples of a signed one count from its lowest.
func (e *labEncoding) of(channels []Channel) *raster.Lab {
	lab := &raster.Lab{Wraps: e.wraps && !channels[1].Signed}
	for i := range lab.Ends {
		low, high := channels[i].Range()
		top := high - low
		zero := e.zeros[i]*(top+1) + e.offsets[i]
		lab.Ends[i] = [2]float64{-e.ranges[i] * zero / top, e.ranges[i] * (top - zero) / top}
	}
	return lab
}
