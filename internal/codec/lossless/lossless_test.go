package lossless

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func encode(t testing.TB, bands []raster.Band) []byte {
	t.Helper()
	w, err := Encode(bands, true, new(codestream.Spool))
	if err != nil {
		t.Fatal(err)
	}
	length, err := w.Finish()
	if err != nil {
		t.Fatal(err)
	}
	var stream bytes.Buffer
	if written, err := w.WriteTo(&stream); err != nil || written != length || length != int64(stream.Len()) {
		t.Fatalf("wrote %d bytes, counted %d, and announced %d: %v", stream.Len(), written, length, err)
	}
	return stream.Bytes()
}

func TestOpenJPEGReadsWhatWasEncoded(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, spec := range []fixture.Spec{
		{Width: 1, Height: 1}, {Width: 1, Height: 70, Depth: 1}, {Width: 67, Height: 1, Depth: 2, Components: 3},
		{Width: 2, Height: 3, Components: 3}, {Width: 131, Height: 77, Components: 5, Signed: true},
		{Width: 1025, Height: 40, Depth: 16, Components: 3}, {Width: 30, Height: 2051, Depth: 12, Signed: true},
		{Width: 90, Height: 90, Depth: 24}, {Width: 90, Height: 90, Depth: 20, Signed: true},
	} {
		smooth := fixture.Generate(spec)
		extremes := fixture.Paint(spec, func(c, _, _ int) int32 { return []int32{smooth.Bands[c].Min(), smooth.Bands[c].Max()}[r.IntN(2)] })
		for _, picture := range []*fixture.Picture{smooth, extremes} {
			if err := fixture.Compare(fixture.Decompress(t, encode(t, picture.Bands)), picture.Bands, 0); err != nil {
				t.Errorf("%+v: %v", spec, err)
			}
		}
	}
}

func TestKernelsAgree(t *testing.T) {
	defer func(fastest *kernelSet) { kernels = fastest }(kernels)
	fastest := kernels
	for _, depth := range []int{8, 13} {
		bands := fixture.Generate(fixture.Spec{Width: 203, Height: 35, Components: 3, Depth: depth, Signed: depth > 8}).Bands
		kernels = fastest
		want := encode(t, bands)
		if kernels = &portableKernels; !bytes.Equal(encode(t, bands), want) {
			t.Errorf("with %d bits, the portable kernels give another codestream", depth)
		}
	}
}

func TestSizeIsThatOfOpenJPH(t *testing.T) {
	picture := fixture.Generate(fixture.Spec{Seed: 3, Width: 1300, Height: 400, Components: 3})
	ours, theirs := len(encode(t, picture.Bands)), len(fixture.OpenJPH(t, picture))
	if ours > theirs+theirs/100 {
		t.Errorf("%d bytes, and OpenJPH takes %d", ours, theirs)
	}
}

func BenchmarkEncode(b *testing.B) {
	bands := fixture.Generate(fixture.Spec{Width: 2048, Height: 1024, Components: 3}).Bands
	b.SetBytes(2048 * 1024 * 3)
	for b.Loop() {
		encode(b, bands)
	}
}
