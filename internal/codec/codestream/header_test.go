package codestream

import (
	"bytes"
	"runtime"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

func TestPrecedenceOfCodingParameters(t *testing.T) {
	levels := func(n byte) style { return style{levels: n} }
	empty := make([]byte, 3)
	s := &sketch{
		main: [][]byte{
			sizOf(3, 1, 1, 3), levels(2).coc(1), seg(qcc, []byte{1}, steps(2)), levels(1).cod(), seg(qcd, steps(1)),
			seg(rgn, []byte{0, 0, 5}),
		},
		parts: []sketchPart{
			{tile: 0, body: empty},
			{tile: 1, body: empty, header: [][]byte{levels(4).coc(2), seg(qcc, []byte{2}, steps(4)), levels(3).cod(), seg(qcd, steps(3))}},
			{tile: 2, body: empty, header: [][]byte{levels(5).coc(0), seg(qcc, []byte{0}, steps(5)), seg(rgn, []byte{0, 0, 7})}},
		},
	}
	src := source.FromBytes(s.bytes())
	stream, err := open(src)
	if err != nil {
		t.Fatal(err)
	}
	for number, want := range [][]int{{1, 2, 1}, {3, 3, 4}, {5, 2, 1}} {
		tile, err := stream.Tile(src, number)
		if err != nil {
			t.Fatal(err)
		}
		for c, got := range tile.Styles {
			if planes, _ := got.quantiser(8, 0, block.LL); int(got.Levels) != want[c] || planes != want[c] {
				t.Errorf("tile %d, component %d: %d levels and %d planes, want %d of each", number, c, got.Levels, planes, want[c])
			}
		}
		if got, want := tile.Styles[0].ROIShift, []uint8{5, 5, 7}[number]; got != want {
			t.Errorf("tile %d has the ROI shift %d, want %d", number, got, want)
		}
	}
}

func TestStepsIncludeTheSubbandGain(t *testing.T) {
	s := Style{quantisation: quantisation{steps: []uint16{10<<11 | 1024}, GuardBits: 2, derived: true}}
	for _, c := range []struct {
		resolution  int
		orientation block.Orientation
		planes      int
		step        float32
	}{{0, block.LL, 11, 0.375}, {1, block.HL, 11, 0.75}, {1, block.HH, 11, 1.5}, {3, block.LH, 9, 3}} {
		if planes, step := s.quantiser(8, c.resolution, c.orientation); planes != c.planes || step != c.step {
			t.Errorf("%+v: got %d planes and the step %g", c, planes, step)
		}
	}
}

func TestHeadersThatAreRefused(t *testing.T) {
	const sizeAt, codAt, qcdAt = 0, 1, 2
	add := func(segment []byte) func(*sketch) { return func(s *sketch) { s.main = append(s.main, segment) } }
	set := func(segment, at int, values ...byte) func(*sketch) {
		return func(s *sketch) { copy(s.main[segment][4+at:], values) }
	}
	both := func(a, b func(*sketch)) func(*sketch) { return func(s *sketch) { a(s); b(s) } }
	part2, mct := set(sizeAt, 0, 0x80), set(codAt, 4, 1)
	for _, c := range []struct {
		code  fault.Code
		cause string
		edit  func(*sketch)
	}{
		{fault.Malformed, "empty image", set(sizeAt, 2, 0, 0, 0, 0)},
		{fault.Malformed, "outside the first tile", set(sizeAt, 18, 0, 0, 0, 0)},
		{fault.Malformed, "by zero", set(sizeAt, 37, 0)},
		{fault.Malformed, "the most is 65535", func(s *sketch) { s.main[sizeAt] = sizOf(256, 256, 1, 1) }},
		{fault.Malformed, "progression order 5", set(codAt, 1, 5)},
		{fault.Malformed, "no layers", set(codAt, 2, 0, 0)},
		{fault.Malformed, "the most is 4096", set(codAt, 6, 5, 4)},
		{fault.Malformed, "unknown wavelet", set(codAt, 9, 2)},
		{fault.Malformed, "side of 1", add(style{levels: 1, precincts: []byte{0, 0x10}}.coc(0))},
		{fault.Malformed, "names component 3", add(style{}.coc(3))},
		{fault.Malformed, "quantisation steps for 1", both(add(style{levels: 1}.coc(0)), add(seg(qcd, steps(9)[:2])))},
		{fault.Malformed, "lacks its COD or its QCD", func(s *sketch) { s.main = s.main[:qcdAt] }},
		{fault.Malformed, "unlike size or wavelet", both(mct, set(sizeAt, 40, 2))},
		{fault.Malformed, "unlike size or wavelet", both(mct, add(seg(coc, []byte{2, 0, 0, 0, 0, 0, 0})))},
		{fault.Malformed, "does not belong", add(seg(plt, []byte{0, 1}))},
		{fault.Malformed, "where a marker segment", add([]byte{0, 0, 0, 2})},
		{fault.UnsupportedFeature, "depth of 32 bits", set(sizeAt, 36, 31)},
		{fault.UnsupportedFeature, "Part 2 arbitrary wavelet", both(part2, set(codAt, 9, 2))},
		{fault.UnsupportedFeature, "Part 2 multiple component", both(part2, set(codAt, 4, 2))},
		{fault.UnsupportedFeature, "Part 2 trellis", both(part2, set(qcdAt, 0, 3))},
		{fault.UnsupportedFeature, "(MCC)", add(seg(0xFF75, u16(0)))},
		{fault.UnsupportedFeature, "(NLT)", func(s *sketch) { s.parts[0].header = [][]byte{seg(0xFF76, u16(0))} }},
		{fault.UnsupportedFeature, "Part 2 capabilities", add(seg(capabilities, u32(0x40020000), u16(0), u16(0)))},
	} {
		t.Run(c.cause, func(t *testing.T) {
			s := oneTile(sizOf(4, 4, 4, 3), style{}, make([]byte, 3))
			c.edit(s)
			checkRefusal(t, s.bytes(), c.code, c.cause)
		})
	}
}

func TestHeadersThatAreHarmless(t *testing.T) {
	s := oneTile(sizOf(4, 4, 4, 1), style{}, make([]byte, 1))
	s.main[0][4] = part2Flag >> 8
	s.main = append(s.main, u16(0xFF30), seg(com, u16(1), []byte("text")), seg(crg, u32(0)), seg(plm, []byte{0, 1, 1}), seg(cpf, u16(0)))
	checkReading(t, s.bytes(), nil)
	s.main = append(s.main, seg(0xFF6F, u16(0)))
	checkReading(t, s.bytes(), nil, "unknown_marker")
	s.main[1][8] = 1
	checkReading(t, s.bytes(), nil, "unknown_marker", "ignored_mct")
}

func TestTinyFilesCannotClaimMuch(t *testing.T) {
	tiny := style{levels: 1, block: 4, precincts: []byte{0, 0x11}}
	repeated := oneTile(sizOf(300, 300, 300, 1), tiny, make([]byte, 50000))
	repeated.main = append(repeated.main, seg(poc, bytes.Repeat([]byte{0, 0, 0, 1, 2, 1, byte(LRCP)}, 9000)))
	for cause, s := range map[string]*sketch{
		"samples, and the limit":    oneTile(sizOf(1<<32-1, 1<<32-1, 1<<32-1, maxComponents), style{}, nil),
		"code-blocks, the limit":    oneTile(sizOf(1<<17, 1<<17, 1<<17, 1), style{}, []byte{0x80}),
		"precincts, the limit":      oneTile(sizOf(1<<17, 1<<17, 1<<17, 1), tiny, []byte{0x80}),
		"tile-components":           oneTile(sizOf(255, 255, 1, maxComponents), style{}, nil),
		"resolutions of components": oneTile(sizOf(1, 1, 1, maxComponents), style{levels: 32}, nil),
		"steps in its progression":  repeated,
	} {
		t.Run(cause, func(t *testing.T) {
			data := s.bytes()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			checkRefusal(t, data, fault.TooLarge, cause)
			runtime.ReadMemStats(&after)
			if used := after.TotalAlloc - before.TotalAlloc; used > 32<<20 {
				t.Errorf("refusing %d bytes took %d bytes of memory", len(data), used)
			}
		})
	}
}

// Each of these would take hours if the work followed the header's claims instead of the bytes.
func TestWorkFollowsTheBytes(t *testing.T) {
	const layers = 65535
	checkReading(t, oneTile(sizOf(1, 1, 1, maxComponents), style{layers: layers}, make([]byte, 9)).bytes(), nil, "missing_packets")
	checkReading(t, oneTile(sizOf(4096, 4096, 4096, 1), style{layers: layers}, bytes.Repeat([]byte{0x80}, layers)).bytes(), nil)

	far := style{order: PCRL, levels: 32, block: 4, precincts: slices.Concat([]byte{0}, bytes.Repeat([]byte{0xFF}, 32))}
	checkReading(t, oneTile(sizOf(1<<26, 1, 1<<26, 1), far, []byte{0}).bytes(), nil, "missing_packets")
}

func TestLimitOnSamples(t *testing.T) {
	src := source.FromBytes(oneTile(sizOf(4, 4, 4, 3), style{}, make([]byte, 3)).bytes())
	for limit, want := range map[int64]fault.Code{47: fault.TooLarge, 48: ""} {
		if _, err := Open(src, source.Range{Length: src.Size()}, Limits{Samples: limit}); fault.CodeOf(err) != want {
			t.Errorf("48 samples under a limit of %d: %v", limit, err)
		}
	}
}

func TestBlankImagesOfRealSizesPass(t *testing.T) {
	usual := style{levels: 5, block: 4}
	slide := oneTile(sizOf(100000, 100000, 512, 3), usual, nil)
	slide.parts = nil
	for tile := range 196 * 196 {
		slide.parts = append(slide.parts, sketchPart{tile: tile, declared: 1, body: make([]byte, 18)})
	}
	for name, c := range map[string]struct {
		*sketch
		blocks int64
	}{
		"untiled": {oneTile(sizOf(40000, 40000, 40000, 1), usual, make([]byte, 9)), 625 * 625},
		"slide":   {slide, 196 * 196 * 210},
	} {
		src := source.FromBytes(c.bytes())
		s, err := open(src)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if warnings, err := s.Verify(src); err != nil || len(warnings) > 0 {
			t.Errorf("%s: %v, %v", name, warnings, err)
		}
		if perBlock := s.HostBytes() / c.blocks; perBlock < 8 || perBlock > 40 {
			t.Errorf("%s: the index is said to take %d bytes a block", name, perBlock)
		}
		if kept := s.tiles[len(s.tiles)-1].Load() != nil; kept != (name == "untiled") {
			t.Errorf("%s: Verify kept the last tile: %v", name, kept)
		}
	}
}
