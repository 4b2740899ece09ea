package codestream

import (
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// FuzzCodestream holds any bytes to the contract: a coded error, or the same blocks in memory as on storage, where TLM is used.
func FuzzCodestream(f *testing.F) {
	picture := fixture.Generate(fixture.Spec{Width: 10, Height: 6, Components: 3, Depth: 3})
	encode := func(args ...string) []byte { return fixture.OpenJPEG(f, picture, append(args, "-n", "2", "-C", "")...) }
	packed := dissect(encode("-SOP", "-EPH", "-r", "3,1"))
	packed.parts[0].header, packed.parts[0].openEnded = numbered(ppt, packed.parts[0].unpack()), true
	for _, seed := range [][]byte{
		encode("-t", "6,6", "-TP", "R", "-TLM", "-PLT"),
		encode("-c", "[4,4],[4,4]", "-p", "PCRL", "-M", "5", "-I"),
		encode("-ROI", "c=0,U=3", "-POC", "T1=0,0,1,1,3,CPRL/T1=1,0,1,2,3,RPCL"),
		fixture.OpenJPH(f, picture, "-num_decomps", "1", "-tile_size", "{7,7}"),
		packed.bytes(),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		inMemory, err := verified(source.FromBytes(data))
		if fault.CodeOf(err) == fault.Truncated {
			err = verifyCut(onStorage(data), err)
		} else if stored, other := verified(onStorage(data)); err == nil && (other != nil || !slices.Equal(inMemory, stored)) {
			t.Fatalf("in memory: %v\non storage: %v, %v", inMemory, stored, other)
		}
		if err != nil && fault.CodeOf(err) == "" {
			t.Fatal(err)
		}
	})
}

var fuzzLimits = Limits{Samples: 1 << 18, Packets: 1 << 16}

// verified describes every block of a codestream that Verify accepts.
func verified(src *source.Source) ([]string, error) {
	s, err := Open(src, source.Range{Length: src.Size()}, fuzzLimits)
	if err == nil {
		_, err = s.Verify(src)
	}
	if err != nil {
		return nil, err
	}
	got, err := readFrom(src, AllLayers)
	return got.blocks, err
}

func verifyCut(src *source.Source, cut error) error {
	s, err := OpenCut(src, source.Range{Length: src.Size()}, fuzzLimits, cut)
	if err == nil {
		_, err = s.Verify(src)
	}
	return err
}
