package container_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestATileWithoutSamplesMayBeLeftOut(t *testing.T) {
	// The second tile is column 15 of the reference grid, and the component has only the even ones.
	p := fixture.Generate(fixture.Spec{Width: 8, Height: 8})
	stream := encoder(t)(p)
	binary.BigEndian.PutUint32(stream[8:], 16)  // Xsiz
	binary.BigEndian.PutUint32(stream[24:], 15) // XTsiz
	stream[43] = 2                              // XRsiz
	check(t, stream, plan.Options{}, p.Bands)

	binary.BigEndian.PutUint32(stream[8:], 17)
	refused(t, stream, plan.Options{}, fault.Truncated, "1 of its 2 tiles are missing")
}

func TestCommentsAfterTileParts(t *testing.T) {
	p := fixture.Generate(fixture.Spec{Width: 40, Height: 20})
	stream, comment := encoder(t, "-t", "20,20")(p), []byte("\xFF\x64\x00\x08\x00\x01note")
	last, eoc := tileParts(stream)[1], len(stream)-2
	openEnded := slices.Clone(stream)
	clear(openEnded[last+6:][:4])
	withTLM := encoder(t, "-t", "20,20", "-TLM")(p)
	for name, data := range map[string][]byte{
		"before EOC":         slices.Concat(stream[:eoc], comment, comment, stream[eoc:]),
		"between tile-parts": slices.Concat(stream[:last], comment, stream[last:]),
		"open-ended":         slices.Concat(openEnded[:eoc], comment, stream[eoc:]),
		"with TLM":           slices.Concat(withTLM[:len(withTLM)-2], comment, stream[eoc:]),
	} {
		t.Run(name, func(t *testing.T) {
			check(t, data, plan.Options{}, p.Bands, "misplaced_comment")
			check(t, dicomOf(data), plan.Options{}, p.Bands, "misplaced_comment")
		})
	}
	refused(t, slices.Concat(stream[:last], comment[:7]), plan.Options{}, fault.Truncated, "within a comment")
}

func TestSurplusPacketsOfOpenJPEG(t *testing.T) {
	// The second tile starts at an odd column, or at an even one that later resolutions lose.
	for _, tile := range []int{33, 34} {
		p := fixture.Generate(fixture.Spec{Width: tile + 1, Height: 20, Components: 3})
		for _, args := range []string{"-TP R", "-TP C -p RLCP -r 5,1", "-TP R -SOP -EPH -PLT -TLM"} {
			t.Run(fmt.Sprint(tile, args), func(t *testing.T) {
				stream := encoder(t, append(strings.Fields(args), "-t", fmt.Sprint(tile, ",20"))...)(p)
				// OpenJPEG's own reading of the same tiles without tile-parts is the oracle.
				want, err := fixture.TryDecompress(t, encoder(t, "-t", fmt.Sprint(tile, ",20"))(p))
				if err != nil {
					t.Fatal(err)
				}
				check(t, stream, plan.Options{}, want, "surplus_packets")
				edge := image.Rect(tile, 3, tile+1, 9)
				check(t, stream, plan.Options{Region: &edge}, crop(want, edge), "surplus_packets")
			})
		}
	}
}

// A lower exponent in QCD takes a bit-plane from the block, whose passes then stand one plane lower.
func TestSurplusPassesNeedPartial(t *testing.T) {
	spec := fixture.Spec{Width: 16, Height: 8}
	p := fixture.Paint(spec, func(_, x, y int) int32 { return int32(128 + 7*x + y) })
	halved := fixture.Paint(spec, func(_, x, y int) int32 { return int32(128 + (7*x+y)/2) })
	for _, mode := range []string{"0", "1", "4"} {
		stream := fixture.OpenJPEG(t, p, "-n", "1", "-M", mode)
		stream[bytes.Index(stream, []byte("\xFF\x5C\x00\x04"))+5] -= 1 << 3
		refused(t, stream, plan.Options{}, fault.Malformed, "partial=true")
		check(t, stream, plan.Options{Partial: true}, halved.Bands, "surplus_passes")
	}
}
