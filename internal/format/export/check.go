package export

import (
	"cmp"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
)

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

// Check refuses what the format cannot hold, and names the way out. It needs no samples.
func Check(frames []*raster.Image, o Options) error {
	if len(frames) > 1 && !slices.Contains([]Format{"", NPY, Raw, TIFF}, o.Format) {
		return invalid("%s holds one frame, and the file has %d; choose one with frame=0, or take all with format=npy or format=tiff", o.Format, len(frames))
	}
	return cmp.Or(checkBands(frames[0].Bands, o), checkMeaning(frames[0].Meaning, o))
}

func checkBands(bands []raster.Band, o Options) error {
	if o.Format != "" && !slices.Contains(Formats(), o.Format) {
		return invalid("format %q is unknown; use npy, raw, png, tiff, jpeg, jph or j2c", o.Format)
	}
	if o.Compression.compresses() && o.Format != TIFF {
		return invalid("compress=%s is for TIFF; add format=tiff, or leave it out", o.Compression)
	}
	if w := o.Window; w != nil && !w.Auto && (!(w.Low < w.High) || math.IsInf(w.High-w.Low, 0)) {
		return invalid("window=%v,%v is not a range; give finite lo,hi with lo below hi, or window=auto", w.Low, w.High)
	}
	if err := checkSizes(bands); err != nil {
		return err
	}
	switch o.Format {
	case PNG:
		if len(bands) > 4 {
			return invalid("png holds 1 to 4 bands, not %d; choose some, as in bands=1,2,3, or use format=tiff or npy", len(bands))
		}
		return checkPicture(bands, o, 16, math.MaxInt32)
	case JPH, J2C:
		return checkHTJ2K(bands, o)
	case JPEG:
		if len(bands) != 1 && len(bands) != 3 {
			return invalid("jpeg holds 1 or 3 bands, not %d; choose some, as in bands=1, or use format=tiff or npy", len(bands))
		}
		return checkPicture(bands, o, 8, math.MaxUint16)
	}
	return nil
}

func checkSizes(bands []raster.Band) error {
	if len(bands) == 0 {
		return invalid("there is no band to write; choose one with bands=")
	}
	for _, b := range bands {
		if b.Width == 0 || b.Height == 0 {
			return invalid("a band has no samples in this region at this reduction; enlarge the region, lower reduce, or leave it out with bands=")
		}
		if first := bands[0]; b.Width != first.Width || b.Height != first.Height {
			return invalid("the bands differ in size (%dx%d and %dx%d); ask for those of one size at a time, as in bands=1",
				first.Width, first.Height, b.Width, b.Height)
		}
	}
	return nil
}

// checkPicture checks the limits of a format of unsigned, interleaved samples.
func checkPicture(bands []raster.Band, o Options, maxDepth, maxSide int) error {
	if o.ChannelsFirst && len(bands) > 1 {
		return invalid("%s cannot hold layout=chw; leave layout out, or use format=npy, raw or tiff", o.Format)
	}
	if b := bands[0]; max(b.Width, b.Height) > maxSide {
		return invalid("%s holds at most %d pixels a side, not %dx%d; use region or reduce, or format=tiff", o.Format, maxSide, b.Width, b.Height)
	}
	if o.Window != nil {
		return nil
	}
	const wayOut = "; add window=auto or window=lo,hi for an 8-bit view, or keep the values with format=tiff or npy"
	for _, b := range bands {
		if b.Float {
			return invalid("%s cannot hold floating-point samples"+wayOut, o.Format)
		}
		if b.Signed {
			return invalid("%s cannot hold signed samples"+wayOut, o.Format)
		}
		if b.Depth > maxDepth {
			return invalid("%s holds at most %d bits a sample, not %d"+wayOut, o.Format, maxDepth, b.Depth)
		}
	}
	return nil
}

// checkMeaning refuses colours that every reader of the format would take for others.
func checkMeaning(m raster.Meaning, o Options) error {
	const wayOut = "; use format=tiff, or color=raw for the bands as plain numbers"
	switch {
	case o.Format != PNG:
		return nil
	case m.Space == raster.CMYK:
		return invalid("png cannot hold CMYK" + wayOut)
	case m.Alpha && m.Premultiplied:
		return invalid("png cannot hold premultiplied alpha" + wayOut)
	}
	return nil
}
