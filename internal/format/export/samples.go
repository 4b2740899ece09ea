package export

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"unsafe"

	"github.com/subband-dev/subband/internal/raster"
)

// sampleType is the type that all bands of an output share.
type sampleType struct {
	bytes         int
	signed, float bool
}

// commonType is the smallest type that holds every band's range.
func commonType(frames ...*raster.Image) sampleType {
	var formats []raster.Format
	for _, frame := range frames {
		for i := range frame.Bands {
			if format := frame.Bands[i].Format; !slices.Contains(formats, format) {
				formats = append(formats, format)
			}
		}
	}
	var common raster.Format
	for _, f := range formats {
		common.Signed, common.Float = common.Signed || f.Signed, common.Float || f.Float
	}
	for _, f := range formats {
		depth := f.Depth
		switch {
		case common.Float && !f.Float:
			depth = max(2*depth, 32) // the significand is over half of a float
		case common.Signed && !f.Signed:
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
func writeSamples(w io.Writer, frames []*raster.Image, sample sampleType, channelsFirst, frugal bool) error {
	together := len(frames[0].Bands)
	if channelsFirst {
		together = 1
	}
	var runs [][]raster.Band // each is interleaved by itself
	for _, frame := range frames {
		runs = slices.AppendSeq(runs, slices.Chunk(frame.Bands, together))
	}
	if together > 1 || slices.ContainsFunc(runs, func(bands []raster.Band) bool { return !sample.holds(&bands[0]) }) {
		return writeInterleaved(w, runs, sample, frugal)
	}
	for _, bands := range runs {
		if _, err := w.Write(bands[0].Data); err != nil {
			return err
		}
	}
	return nil
}

// writeInterleaved cuts its strips across the runs, so that small frames are made ahead of the writer as a large one's rows are.
func writeInterleaved(w io.Writer, runs [][]raster.Band, sample sampleType, frugal bool) error {
	runPixels, pixelBytes := runs[0][0].Width*runs[0][0].Height, len(runs[0])*sample.bytes
	pixels, each := runPixels*len(runs), max(stripBytes/pixelBytes, 1)
	return writeStrips(w, (pixels+each-1)/each, each*pixelBytes, frugal, func(i int, buffer []byte) []byte {
		buffer = sized(buffer, min(each, pixels-i*each)*pixelBytes)
		for rest, pixel := buffer, i*each; len(rest) > 0; {
			count := min(len(rest)/pixelBytes, runPixels-pixel%runPixels)
			interleave(rest[:count*pixelBytes], runs[pixel/runPixels], pixel%runPixels, sample)
			rest, pixel = rest[count*pixelBytes:], pixel+count
		}
		return buffer
	})
}

// interleave fills dst pixel after pixel, in little-endian samples of one type. Pixels are numbered row after row.
func interleave(dst []byte, bands []raster.Band, firstPixel int, sample sampleType) {
	pixels := len(dst) / sample.bytes / len(bands)
	planes := make([][]byte, len(bands))
	for c := range bands {
		if band := &bands[c]; sample.holds(band) {
			planes[c] = band.Bytes(firstPixel, 0, pixels)
		} else {
			planes[c] = sample.convert(band, firstPixel, pixels)
		}
	}
	switch sample.bytes {
	case 1:
		weave[[1]byte](dst, planes)
	case 2:
		weave[[2]byte](dst, planes)
	case 4:
		weave[[4]byte](dst, planes)
	default:
		weave[[8]byte](dst, planes)
	}
}

type sampleBytes interface {
	[1]byte | [2]byte | [4]byte | [8]byte
}

func samplesIn[T sampleBytes](data []byte) []T {
	var sample T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/len(sample))
}

func weave[T sampleBytes](dst []byte, planes [][]byte) {
	out := samplesIn[T](dst)
	switch len(planes) {
	case 1:
		copy(dst, planes[0])
	case 3:
		red := samplesIn[T](planes[0])
		green, blue := samplesIn[T](planes[1])[:len(red)], samplesIn[T](planes[2])[:len(red)]
		for x := range red {
			pixel := (*[3]T)(out[3*x : 3*x+3])
			pixel[0], pixel[1], pixel[2] = red[x], green[x], blue[x]
		}
	default:
		for c, plane := range planes {
			for x, v := range samplesIn[T](plane) {
				out[x*len(planes)+c] = v
			}
		}
	}
}

// convert returns samples of a band that has another type.
func (s sampleType) convert(band *raster.Band, firstPixel, pixels int) []byte {
	values, converted := make([]float64, pixels), make([]byte, pixels*s.bytes+8)
	band.Values(firstPixel, 0, values)
	for x, v := range values {
		bits := uint64(int64(v))
		if s.float && s.bytes == 4 {
			bits = uint64(math.Float32bits(float32(v)))
		} else if s.float {
			bits = math.Float64bits(v)
		}
		binary.LittleEndian.PutUint64(converted[x*s.bytes:], bits) // The next sample overwrites the excess.
	}
	return converted[:pixels*s.bytes]
}

// subtractLanes subtracts each of the numbers that are packed in a word, without borrowing from the next. tops has each one's top bit.
func subtractLanes(a, b, tops uint64) uint64 { return ((a | tops) - (b &^ tops)) ^ ((a ^ ^b) & tops) }
