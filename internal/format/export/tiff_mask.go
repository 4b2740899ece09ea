package export

import (
	"bytes"
	"slices"

	"github.com/subband-dev/subband/internal/format/tiff"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/view/window"
)

// HoldsMask reports whether the output has a place for a frame's Mask. A view has alpha instead.
func (o Options) HoldsMask() bool { return o.Format == TIFF && o.Window == nil }

// MaskScratchBytes is the size of the copy that writing a Mask takes.
func MaskScratchBytes(mask *raster.Image) int64 {
	return int64(mask.Bands[0].Width) * int64(mask.Bands[0].Height)
}

// maskPages gives a transparency mask for each frame (TIFF 6.0 section 8), or none if no pixel turns out to be empty.
func maskPages(frames []*raster.Image, o Options, keep int64) (pages []*tiffStrips) {
	var opacities []raster.Band
	for _, frame := range frames {
		if frame.Mask == nil {
			return nil
		}
		opacities = append(opacities, window.Opacity(frame.Mask, o.Allocator))
	}
	if !slices.ContainsFunc(opacities, func(b raster.Band) bool { return bytes.IndexByte(b.Data, 0) >= 0 }) {
		return nil
	}
	for _, opacity := range opacities {
		page := &tiffStrips{img: &raster.Image{Bands: []raster.Band{packBits(opacity)}}, compression: o.Compression, frugal: o.Frugal, sample: sampleType{bytes: 1}, maskWidth: opacity.Width}
		pages = append(pages, page.cut(keep))
	}
	return pages
}

// packBits turns each byte that is not 0 into a set bit, in place. Each row starts a byte.
func packBits(b raster.Band) raster.Band {
	packed := b.Data[:0]
	for row := range slices.Chunk(b.Data, b.Width) {
		for eight := range slices.Chunk(row, 8) {
			var bits byte
			for i, v := range eight {
				bits |= min(v, 1) << (7 - i)
			}
			packed = append(packed, bits)
		}
	}
	b.Width, b.Data = (b.Width+7)/8, packed
	return b
}

func maskFields(width, height int) []tiff.Entry {
	const transparencyMask = 4 // as a kind of subfile, and as a photometric interpretation
	return []tiff.Entry{
		tiff.Integers(tiff.SubfileType, tiff.Long, transparencyMask),
		tiff.Integers(tiff.Width, tiff.Long, width),
		tiff.Integers(tiff.Height, tiff.Long, height),
		tiff.Integers(tiff.BitsPerSample, tiff.Short, 1),
		tiff.Integers(tiff.SamplesPerPixel, tiff.Short, 1),
		tiff.Integers(tiff.Photometric, tiff.Short, transparencyMask),
	}
}
