package encode

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/subband-dev/subband/internal/raster"
)

// sampleType is the integer type that all bands of an output share.
type sampleType struct {
	bytes  int
	signed bool
}

// commonType is the smallest type that holds every band's range.
func commonType(bands []Shape) sampleType {
	common := raster.Format{Signed: slices.ContainsFunc(bands, func(b Shape) bool { return b.Signed })}
	for _, b := range bands {
		if b.Signed == common.Signed {
			common.Depth = max(common.Depth, b.Depth)
		} else {
			common.Depth = max(common.Depth, b.Depth+1)
		}
	}
	return sampleType{bytes: common.SampleBytes(), signed: common.Signed}
}

func (s sampleType) name() string {
	if s.signed {
		return fmt.Sprint("int", 8*s.bytes)
	}
	return fmt.Sprint("uint", 8*s.bytes)
}

// writeSamples writes the bare array, little-endian.
func writeSamples(w io.Writer, img *raster.Image, channelsFirst bool) error {
	size, together := commonType(shapesOf(img)).bytes, len(img.Bands)
	if channelsFirst {
		together = 1
	}
	for bands := range slices.Chunk(img.Bands, together) {
		if err := writeInterleaved(w, bands, size); err != nil {
			return err
		}
	}
	return nil
}

func writeInterleaved(w io.Writer, bands []raster.Band, size int) error {
	if len(bands) == 1 && bands[0].SampleBytes() == size {
		_, err := w.Write(bands[0].Data)
		return err
	}
	rows := newInterleaver(bands, size)
	for y := range bands[0].Height {
		if _, err := w.Write(rows.row(y)); err != nil {
			return err
		}
	}
	return nil
}

// interleaver lays out a row pixel after pixel, in little-endian samples of one size.
type interleaver struct {
	bands   []raster.Band
	size    int
	samples []int32
	bytes   []byte
}

func newInterleaver(bands []raster.Band, size int) *interleaver {
	width := bands[0].Width
	return &interleaver{bands: bands, size: size, samples: make([]int32, width), bytes: make([]byte, width*len(bands)*size)}
}

// row returns bytes that the next call overwrites.
func (in *interleaver) row(y int) []byte {
	step := len(in.bands) * in.size
	for c := range in.bands {
		band, dst := &in.bands[c], in.bytes[c*in.size:]
		if in.size == 1 {
			for x, v := range band.Bytes(0, y, band.Width) {
				dst[x*step] = v
			}
			continue
		}
		band.Row(0, y, in.samples)
		for x, v := range in.samples {
			if in.size == 2 {
				binary.LittleEndian.PutUint16(dst[x*step:], uint16(v))
			} else {
				binary.LittleEndian.PutUint32(dst[x*step:], uint32(v))
			}
		}
	}
	return in.bytes
}
