package coding

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"image"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/subband-dev/subband/internal/raster"
)

func deflated(data []byte) []byte {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write(data) // a buffer takes everything
	_ = w.Close()
	return out.Bytes()
}

func codingOf(compression int64, depth int) *Coding {
	return &Coding{size: image.Pt(5, 3), samples: 2, format: raster.Format{Depth: depth}, compression: compression, predictor: noPredictor}
}

func (c *Coding) cell() []byte {
	layout := c.Layout()
	return make([]byte, layout.Bytes(image.Rectangle{Max: c.size}).End())
}

// No peer writes every depth, so the rows are packed here, as one long number each.
func TestEveryDepthUnpacks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for depth := 1; depth <= 64; depth++ {
		c := codingOf(Deflate, depth)
		if !c.isPacked() {
			continue
		}
		var packed, want []byte
		for range c.size.Y {
			row, count := new(big.Int), c.size.X*c.samples
			for range count {
				value := random.Uint64() >> (64 - depth)
				row.Lsh(row, uint(depth)).Or(row, new(big.Int).SetUint64(value))
				want = append(want, binary.LittleEndian.AppendUint64(nil, value)[:c.format.SampleBytes()]...)
			}
			packed = append(packed, row.Lsh(row, uint(-count*depth&7)).FillBytes(make([]byte, (count*depth+7)/8))...)
		}
		got := c.cell()
		if err := c.Decompress(got, deflated(packed), c.size); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d bits give %x (%v), want %x", depth, got, err, want)
		}
	}
}

func TestACellIsNeitherLongerNorShorterThanDeclared(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	for compression, compress := range map[int64]func([]byte) []byte{
		Deflate:   deflated,
		Zstandard: func(data []byte) []byte { return encoder.EncodeAll(data, nil) },
	} {
		c := codingOf(compression, 8)
		cell := c.cell()
		if err := c.Decompress(cell, compress(make([]byte, 1<<20)), c.size); !errors.Is(err, errExcess) {
			t.Errorf("compression %d, a megabyte for 30 bytes: %v", compression, err)
		}
		if c.Decompress(cell, compress(cell[1:]), c.size) == nil {
			t.Errorf("compression %d: a byte is missing, and no error", compression)
		}
		if err := c.Decompress(cell, compress(cell[:20]), image.Pt(5, 2)); err != nil {
			t.Errorf("compression %d, a short last strip: %v", compression, err)
		}
		damaged := compress(cell)
		damaged[len(damaged)-1]++
		if c.Decompress(cell, damaged, c.size) == nil {
			t.Errorf("compression %d: the checksum is wrong, and no error", compression)
		}
	}
}

func FuzzDecompress(f *testing.F) {
	compressions := []int64{Uncompressed, Deflate, LZW, PackBits, Zstandard, Group3, Group4}
	f.Add(deflated(make([]byte, 60)), uint8(1), uint8(15), uint8(2))
	f.Add([]byte{0xF1, 7, 0x80, 3, 1, 2, 3, 4}, uint8(3), uint8(2), uint8(0))
	f.Add([]byte{0x80, 0x01, 0xE0, 0x50, 0x38, 0x24}, uint8(2), uint8(0), uint8(4))
	f.Fuzz(func(t *testing.T, coded []byte, compression, depth, flags uint8) {
		c := codingOf(compressions[int(compression)%len(compressions)], int(depth%64)+1)
		if c.bigEndian, c.lowBitFirst = flags&4 != 0, flags&8 != 0; !c.isPacked() {
			c.predictor += int64(flags % 3)
		}
		cell := c.cell()
		guarded := append(slices.Clone(cell), 0xA5)
		if _ = c.Decompress(guarded[:len(cell)], coded, image.Pt(4, 2+int(flags>>7))); guarded[len(cell)] != 0xA5 {
			t.Fatal("it wrote beyond the cell")
		}
	})
}
