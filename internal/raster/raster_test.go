package raster

import (
	"bytes"
	"slices"
	"testing"
)

func TestFormats(t *testing.T) {
	for format, want := range map[Format][3]int32{
		{Depth: 1, Signed: false}: {0, 1, 1}, {Depth: 1, Signed: true}: {-1, 0, 1},
		{Depth: 8, Signed: false}: {0, 255, 1}, {Depth: 8, Signed: true}: {-128, 127, 1},
		{Depth: 9, Signed: false}: {0, 511, 2}, {Depth: 16, Signed: true}: {-32768, 32767, 2}, {Depth: 17, Signed: false}: {0, 131071, 4},
		{Depth: 31, Signed: false}: {0, 1<<31 - 1, 4}, {Depth: 31, Signed: true}: {-1 << 30, 1<<30 - 1, 4},
	} {
		if got := [3]int32{format.Min(), format.Max(), int32(format.SampleBytes())}; got != want {
			t.Errorf("%+v: min, max and bytes are %v, want %v", format, got, want)
		}
	}
}

func TestRowsKeepEveryFormatsExtremes(t *testing.T) {
	for depth := 1; depth <= 31; depth++ {
		for _, format := range []Format{{Depth: depth, Signed: false}, {Depth: depth, Signed: true}} {
			band, got := NewBand(format, 4, 3), make([]int32, 12)
			band.SetRow(1, 1, []int32{format.Min(), format.Max()})
			band.Row(0, 0, got)
			if want := []int32{5: format.Min(), 6: format.Max(), 11: 0}; !slices.Equal(got, want) {
				t.Errorf("%+v: got %v, want %v", format, got, want)
			}
		}
	}
}

func TestSamplesAreLittleEndianAndSignExtended(t *testing.T) {
	band := NewBand(Format{Depth: 12, Signed: true}, 2, 1)
	band.SetRow(0, 0, []int32{0x123, -2})
	if want := []byte{0x23, 0x01, 0xFE, 0xFF}; !bytes.Equal(band.Data, want) {
		t.Errorf("got % X, want % X", band.Data, want)
	}
}
