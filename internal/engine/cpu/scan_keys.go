package cpu

import (
	"encoding/binary"
	"image"
	"math"
	"math/bits"
	"sync"

	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/raster"
)

// plane is an input's samples within rect, lying in data as an array's do in its file.
type plane struct {
	array.Band
	data []byte
	rect image.Rectangle
}

// read gives the bits of the samples from (x, y) on.
func (p *plane) read(dst []scan.Key, x, y int) {
	data, step := p.data[p.At(x, y):], int(p.StepX)
	switch p.Type.Size() {
	case 1:
		for i := range dst {
			dst[i] = scan.Key(data[i*step])
		}
	case 2:
		for i := range dst {
			dst[i] = scan.Key(binary.LittleEndian.Uint16(data[i*step : i*step+2]))
		}
	case 4:
		for i := range dst {
			dst[i] = scan.Key(binary.LittleEndian.Uint32(data[i*step : i*step+4]))
		}
	default:
		for i := range dst {
			dst[i] = scan.Key(binary.LittleEndian.Uint64(data[i*step : i*step+8]))
		}
	}
	if spare := 64 - 8*p.Type.Size(); p.BigEndian {
		for i, v := range dst {
			dst[i] = scan.Key(bits.ReverseBytes64(uint64(v)) >> spare)
		}
	}
}

// readGrid gives the bits of the samples that the positions of the scan's grid take, from at on.
func (p *plane) readGrid(dst []scan.Key, im *scan.Operand, at image.Point) {
	first, last := im.SampleAt(at), im.SampleAt(at.Add(image.Pt(len(dst)-1, 0)))
	p.read(dst[:last.X-first.X+1], first.X, first.Y)
	if last.X-first.X+1 == len(dst) {
		return
	}
	for i := len(dst) - 1; i > 0; i-- { // backwards, as a position's sample never lies after it
		x := int(uint32(max(at.X+i+im.Phase.X, 0)) / uint32(im.Repeat.X))
		dst[i] = dst[min(max(x, first.X), last.X)-first.X]
	}
}

// toKeys turns the bits of samples into their keys. A NaN's lies outside its domain's range.
func toKeys(row []scan.Key, t array.Type) {
	switch t {
	case array.Uint32, array.Uint64:
	case array.Uint8, array.Uint16, array.Int32, array.Int64:
		zero := scan.DomainOf(t).Zero()
		for i := range row {
			row[i] ^= zero
		}
	case array.Int8, array.Int16:
		sign := scan.Key(1) << (8*t.Size() - 1)
		for i, v := range row {
			row[i] = v ^ sign + (1<<31 - sign)
		}
	case array.Float16:
		keys := halfKeys()
		for i, v := range row {
			row[i] = scan.Key(keys[uint16(v)])
		}
	case array.Float32:
		for i, v := range row {
			row[i] = scan.KeyOfFloat32(math.Float32frombits(uint32(v)))
		}
	case array.Float64:
		for i, v := range row {
			row[i] = scan.KeyOfFloat64(math.Float64frombits(uint64(v)))
		}
	}
}

var halfKeys = sync.OnceValue(func() *[1 << 16]uint32 {
	var keys [1 << 16]uint32
	half, value := raster.NewBand(array.Float16.Format(), 1, 1), make([]float64, 1)
	for stored := range keys {
		binary.LittleEndian.PutUint16(half.Data, uint16(stored))
		half.Values(0, 0, value)
		keys[stored] = uint32(scan.KeyOfFloat32(float32(value[0])))
	}
	return &keys
})

// sieve tells the keys that an input keeps, without a branch.
type sieve struct{ low, high, nodata, span scan.Key }

func sieveOf(in *scan.Input) sieve {
	if !in.HasNodata { // any key outside the range will do, and a range of all keys needs no sieve
		return sieve{in.Low, in.High, in.High + 1, 0}
	}
	return sieve{in.Low, in.High, in.Nodata, in.NodataSpan}
}

func keepsAll(in *scan.Input) bool {
	low, high := in.Domain.Range()
	return !in.Domain.IsFloat() && !in.HasNodata && in.Low == low && in.High == high
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (s sieve) keeps(k scan.Key) int {
	return oneIf(k >= s.low) & oneIf(k <= s.high) & oneIf(k-s.nodata > s.span)
}

// sift drops the masked keys.
func sift(keys []scan.Key, in *scan.Input) []scan.Key {
	if keepsAll(in) {
		return keys
	}
	s, n := sieveOf(in), 0
	for _, k := range keys {
		keys[n] = k
		n += s.keeps(k)
	}
	return keys[:n]
}

var notANumber = math.Float32frombits(0x7FC00000)

// toFloats gives the keys' values, and NaN for the masked ones.
func toFloats(dst []float32, keys []scan.Key, in *scan.Input) {
	switch dst = dst[:len(keys)]; in.Domain {
	case scan.Float32:
		for i, k := range keys {
			dst[i] = k.Float32()
		}
	case scan.Float64:
		for i, k := range keys {
			dst[i] = float32(k.Float64())
		}
	case scan.Uint64:
		for i, k := range keys {
			dst[i] = float32(k)
		}
	default:
		zero := in.Domain.Zero()
		for i, k := range keys {
			dst[i] = float32(int64(k - zero))
		}
	}
	if s := sieveOf(in); !keepsAll(in) {
		for i, k := range keys {
			if s.keeps(k) == 0 {
				dst[i] = notANumber
			}
		}
	}
}
