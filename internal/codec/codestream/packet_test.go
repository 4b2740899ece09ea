package codestream

import (
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

const (
	htStyle    = 0x40
	mixedStyle = 0xC0
	bypass     = 0x01
	terminate  = 0x04

	// The start of a header that includes the only block: for the first time with two zero bit-planes, or again.
	first = "1 1 001 "
	again = "1 1 "
)

// oneBlock is an image of one block with ten bit-planes, and a layer for each packet.
func oneBlock(modes byte, packets ...[]byte) *sketch {
	return oneTile(sizOf(4, 4, 4, 1), style{layers: len(packets), modes: modes}, slices.Concat(packets...))
}

func TestContributionsByLayer(t *testing.T) {
	for name, c := range map[string]struct {
		*sketch
		want []string // after each layer
	}{
		"classic, one segment": {
			oneBlock(0, packet(first+"10 0 0010", "ab"), packet("0", ""), packet(again+"0 10 0001", "c")),
			[]string{`coder 1 skipped 2 passes 2 [2] "ab"`, `coder 1 skipped 2 passes 2 [2] "ab"`, `coder 1 skipped 2 passes 3 [3] "abc"`},
		},
		"classic, first included late": {
			oneBlock(0, packet("1 0", ""), packet("1 1 1 0 0 001", "a")),
			[]string{"", `coder 1 skipped 0 passes 1 [1] "a"`},
		},
		"classic, each pass terminated": {
			oneBlock(terminate, packet(first+"1100 0 001 000 010", "abc")),
			[]string{`coder 1 skipped 2 passes 3 [1 0 2] "abc"`},
		},
		"classic, a raw segment over two layers": {
			oneBlock(bypass, packet(first+"1111 00101 0 000010 001", "abc"), packet(again+"10 0 001 010", "def")),
			[]string{`coder 1 skipped 2 passes 11 [2 1] "abc"`, `coder 1 skipped 2 passes 13 [2 2 2] "abcdef"`},
		},
		"HT, refinement over two layers": {
			oneBlock(htStyle, packet(first+"10 0 010 001", "abc"), packet(again+"0 0 001", "d")),
			[]string{`coder 0 skipped 2 passes 2 [2 1] "abc"`, `coder 0 skipped 2 passes 3 [2 2] "abcd"`},
		},
		"HT, empty refinement": {
			oneBlock(htStyle, packet(first+"1100 0 010 0000", "ab")),
			[]string{`coder 0 skipped 2 passes 1 [2] "ab"`},
		},
		"HT, placeholders": {
			oneBlock(htStyle, packet(first+"10 0 0000", ""), packet(again+"1100 0 0010 001", "abc")),
			[]string{"", `coder 0 skipped 3 passes 2 [2 1] "abc"`},
		},
		"HT, the last set with bytes": {
			oneBlock(htStyle, packet(first+"1100 0 010 0001", "abc"), packet(again+"0 0 011", "def"), packet(again+"1100 0 0001 000", "g")),
			[]string{`coder 0 skipped 2 passes 3 [2 1] "abc"`, `coder 0 skipped 3 passes 1 [3] "def"`, `coder 0 skipped 3 passes 3 [3 1] "defg"`},
		},
		"mixed, HT": {
			oneBlock(mixedStyle, packet(first+"0 10 0010", "ab")),
			[]string{`coder 0 skipped 2 passes 1 [2] "ab"`},
		},
		"mixed, classic after passes without bytes": {
			oneBlock(mixedStyle, packet(first+"0 0 000", ""), packet(again+"0 0 010", "ab")),
			[]string{"", `coder 1 skipped 2 passes 2 [2] "ab"`},
		},
	} {
		for i, want := range c.want {
			got, err := readFrom(source.FromBytes(c.bytes()), i+1)
			line := strings.TrimPrefix(strings.Join(got.blocks, ""), "c0 r0 o0 (0,0) 4x4 planes 10 ")
			if err != nil || line != want || len(got.warnings) > 0 {
				t.Errorf("%s, %d layers: got %s, %v, %v, want %s", name, i+1, line, got.warnings, err, want)
			}
		}
	}
}

func TestDamagedPackets(t *testing.T) {
	for cause, s := range map[string]*sketch{
		"runs past the end of its tile-part":  oneBlock(0, packet(first+"0 0 011", "ab")),
		"1 bytes after its last packet":       oneBlock(0, packet(first+"0 0 001", "ab")),
		"marker within its header":            oneBlock(0, []byte{0xFF, 0xFF, 0, 0, 0}),
		"more than its 10 bit-planes":         oneBlock(0, packet(first+"1111 10001 0 0000001", "a")),
		"255 zero bit-planes":                 oneBlock(0, packet("11"+strings.Repeat("0", 300), "")),
		"more than 32 bits":                   oneBlock(0, packet(first+"0"+strings.Repeat("1", 40)+strings.Repeat("0", 40), "")),
		"255 coding passes":                   oneBlock(htStyle, packet(first+"1111 11111 1111111 0 0000000000", ""), packet(again+"1111 11111 1111111 0", "")),
		"cleanup segment of 1 bytes":          oneBlock(htStyle, packet(first+"0 0 001", "a")),
		"before its first cleanup":            oneBlock(htStyle, packet(first+"10 0 0001", "a")),
		"after an empty cleanup":              oneBlock(htStyle, packet(first+"0 0 010", "ab"), packet(again+"1101 0 0000 000 001", "c")),
		"below the last of its 10 bit-planes": oneBlock(htStyle, packet("1 1 0000000001 10 0 010 001", "abc")),
		"codes bit-plane 11 of 10":            oneBlock(htStyle, packet("1 1 00000000001 0 0 010", "ab")),
		"refinement segment of 2047":          oneBlock(htStyle, packet(first+"10 111111110 00000000010 11111111111", strings.Repeat("a", 2049))),
	} {
		t.Run(cause, func(t *testing.T) { checkRefusal(t, s.bytes(), fault.Malformed, cause) })
	}
}

func TestDepthIsJudgedByWhatIsCoded(t *testing.T) {
	deep := func(modes byte, header string) []byte {
		s := oneBlock(modes, packet(header, "ab"))
		s.main[2] = seg(qcd, steps(31))
		return s.bytes()
	}
	if got := mustRead(t, deep(0, "1 1 01 0 0 010")); len(got.blocks) != 1 {
		t.Errorf("a classic block of 30 bits gave %v", got.blocks)
	}
	checkRefusal(t, deep(0, "1 1 1 0 0 010"), fault.UnsupportedFeature, "coefficients of 31 bits")
	checkRefusal(t, deep(htStyle, "1 1 01 0 0 010"), fault.UnsupportedFeature, "coefficients of 31 bits")
}
