package block

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// decodeCoded gives the coefficients of an HT set, after checking the rules that only an encoder can break.
func decodeCoded(t *testing.T, d *Decoder, c Coding, coded Coded) []int32 {
	t.Helper()
	if len(coded.Data) == 0 {
		return make([]int32, int(c.Width)*int(c.Height))
	}
	c.Coder, c.Passes, c.Skipped = HT, coded.Passes, coded.Skipped
	segments := [][]byte{coded.Data[:coded.Cleanup], coded.Data[coded.Cleanup:]}[:min(c.Passes, 2)]
	for i, segment := range segments { // T.814 7.1.1
		if n := len(segment); n < 2-i || n > []int{65534, 2046}[i] || segment[n-1] == 0xFF {
			t.Fatalf("%+v: segment %d has %d bytes, or ends in 0xFF", c, i, n)
		}
		for at := 1; at < len(segment); at++ {
			if segment[at-1] == 0xFF && segment[at] > 0x8F {
				t.Fatalf("%+v: segment %d has a marker at byte %d", c, i, at)
			}
		}
	}
	values, status := decodeGuarded(t, d, c, segments...)
	if status != OK {
		t.Fatalf("%+v: %v", c, status)
	}
	return values
}

func TestEncoderAgreesWithThePlainOne(t *testing.T) {
	r, d := rand.New(rand.NewPCG(1, 3)), new(Decoder)
	fast, portable := new(Encoder), &Encoder{portable: true}
	size, plainSize := 0, 0
	for range 1500 {
		c, values := randomHT(r)
		segments, told := encodeHT(c, values, 0)
		coded := fast.Encode(&c, values, int(c.Width))
		sameValues(t, c, decodeCoded(t, d, c, coded), midpoints(c, told))
		if other := portable.Encode(&c, values, int(c.Width)); !bytes.Equal(coded.Data, other.Data) {
			t.Fatalf("%+v: the assembly and the portable code give different bytes", c)
		}
		size, plainSize = size+len(coded.Data), plainSize+len(slices.Concat(segments...))
	}
	if size > plainSize {
		t.Errorf("the blocks take %d bytes, and %d from the plain encoder", size, plainSize)
	}
}

func TestEncoderAtItsLimits(t *testing.T) {
	e, d := new(Encoder), new(Decoder)
	for shape := range uint16(9) {
		for _, depth := range []uint8{1, 27, 28, MaxBits} {
			c := Coding{Passes: 1, Planes: depth, Skipped: depth - 1}
			c.Width, c.Height = legalSize(shape, 0, 0)
			for _, v := range []int32{0, 1<<depth - 1, 1 - 1<<depth} {
				values := slices.Repeat([]int32{v}, maxSamples)
				coded := e.Encode(&c, values, int(c.Width))
				if (v == 0) != (len(coded.Data) == 0) {
					t.Fatalf("%+v: a block of %d takes %d bytes", c, v, len(coded.Data))
				}
				sameValues(t, c, decodeCoded(t, d, c, coded), values)
			}
		}
	}
}

// Any bytes are a valid classic block, so random ones reach every mode and every truncation point.
func TestTranscodedBlocksKeepTheirCoefficients(t *testing.T) {
	r, d, e := rand.New(rand.NewPCG(2, 3)), new(Decoder), new(Encoder)
	for i := range 2000 {
		width, height := randomSize(r)
		passes := r.IntN(16)
		if int(width)*int(height) < 300 {
			passes = r.IntN(256)
		}
		c := classicCoding(width, height, uint8(r.Uint32()), uint8(i)&^uint8(SegmentationSymbols), uint8(passes), uint8(r.Uint32()))
		if !Transcodable(&c) {
			continue
		}
		if r.IntN(2) == 0 || c.Planes > MaxBits {
			c.Step = r.Float32() + 0.01
		}
		if r.IntN(4) == 0 {
			c.ROIShift = uint8(r.IntN(int(c.Planes)))
		}
		data, lengths := join(cutSegments(c, randomBytes(r, r.IntN(2+int(width)*int(height)*int(c.Passes)/8))))
		want := make([]int32, int(width)*int(height))
		coded, status := e.Transcode(d, &Job{&c, data, lengths, want, int(width)})
		if status != OK {
			t.Fatalf("%+v: %v", c, status)
		}
		sameValues(t, c, decodeCoded(t, d, c, coded), want)
	}
}

func BenchmarkEncoder(b *testing.B) {
	for _, test := range []struct {
		name   string
		spread float64
		passes uint8
	}{{"dense", 60, 1}, {"sparse", 0.5, 1}, {"refined", 2, 3}} {
		r, e := rand.New(rand.NewPCG(3, 3)), new(Encoder)
		values := make([]int32, 64*maxSamples)
		for i := range values {
			values[i] = int32(r.NormFloat64() * test.spread)
		}
		c := Coding{Width: 64, Height: 64, Passes: test.passes, Skipped: 14}
		b.Run(test.name, func(b *testing.B) {
			b.SetBytes(maxSamples) // so MB/s is million samples a second
			for i := 0; b.Loop(); i++ {
				e.Encode(&c, values[i%64*maxSamples:], 64)
			}
		})
	}
}
