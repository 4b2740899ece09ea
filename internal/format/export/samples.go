package export

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/raster"
)

// sampleType is the type that all bands of an output share.
type sampleType struct {
	bytes         int
	signed, float bool
}

// commonType is the smallest type that holds every band's range.
func commonType(bands []Shape) sampleType {
	var common raster.Format
	for _, b := range bands {
		common.Signed, common.Float = common.Signed || b.Signed, common.Float || b.Float
	}
	for _, b := range bands {
		depth := b.Depth
		switch {
		case common.Float && !b.Float:
			depth = max(2*depth, 32) // the significand is over half of a float
		case common.Signed && !b.Signed:
			depth++
		}
		common.Depth = max(common.Depth, depth)
	}
	return sampleType{bytes: common.SampleBytes(), signed: common.Signed, float: common.Float}
}

// holds reports whether a band's bytes are already those of the type.
func (s sampleType) holds(b *raster.Band) bool {
	return b.SampleBytes() == s.bytes && b.Float == s.float
}

// kind is numpy's name, without the size. Its first letter is numpy's code.
func (s sampleType) kind() string {
	switch {
	case s.float:
		return "float"
	case s.signed:
		return "int"
	}
	return "uint"
}

func (s sampleType) name() string { return fmt.Sprint(s.kind(), 8*s.bytes) }

// writeSamples writes the bare array, little-endian.
func writeSamples(w io.Writer, img *raster.Image, channelsFirst bool) error {
	sample, together := commonType(shapesOf(img)), len(img.Bands)
	if channelsFirst {
		together = 1
	}
	for bands := range slices.Chunk(img.Bands, together) {
		if err := writeInterleaved(w, bands, sample); err != nil {
			return err
		}
	}
	return nil
}

func writeInterleaved(w io.Writer, bands []raster.Band, sample sampleType) error {
	if len(bands) == 1 && sample.holds(&bands[0]) {
		_, err := w.Write(bands[0].Data)
		return err
	}
	rows := newInterleaver(bands, sample)
	for y := range bands[0].Height {
		if _, err := w.Write(rows.row(y)); err != nil {
			return err
		}
	}
	return nil
}

// interleaver lays out a row pixel after pixel, in little-endian samples of one type.
type interleaver struct {
	bands  []raster.Band
	sample sampleType
	bytes  []byte
	values []float64 // of a band that has another type
}

func newInterleaver(bands []raster.Band, sample sampleType) *interleaver {
	return &interleaver{bands: bands, sample: sample, bytes: make([]byte, bands[0].Width*len(bands)*sample.bytes)}
}

// row returns bytes that the next call overwrites.
func (in *interleaver) row(y int) []byte {
	size, step := in.sample.bytes, len(in.bands)*in.sample.bytes
	for c := range in.bands {
		band, dst := &in.bands[c], in.bytes[c*size:]
		if in.sample.holds(band) {
			spread(dst, step, band.Bytes(0, y, band.Width), size)
		} else {
			in.convert(dst, step, band, y)
		}
	}
	return in.bytes
}

// spread copies samples of one size to every step-th byte.
func spread(dst []byte, step int, samples []byte, size int) {
	switch size {
	case 1:
		for x, v := range samples {
			dst[x*step] = v
		}
	case 2:
		for x := range len(samples) / 2 {
			*(*[2]byte)(dst[x*step:]) = [2]byte(samples[2*x:])
		}
	default:
		for x := range len(samples) / size {
			copy(dst[x*step:][:size], samples[x*size:])
		}
	}
}

func (in *interleaver) convert(dst []byte, step int, band *raster.Band, y int) {
	in.values = slices.Grow(in.values[:0], band.Width)[:band.Width]
	band.Values(0, y, in.values)
	var wide [8]byte
	for x, v := range in.values {
		bits := uint64(int64(v))
		if in.sample.float && in.sample.bytes == 4 {
			bits = uint64(math.Float32bits(float32(v)))
		} else if in.sample.float {
			bits = math.Float64bits(v)
		}
		binary.LittleEndian.PutUint64(wide[:], bits)
		copy(dst[x*step:], wide[:in.sample.bytes])
	}
}
