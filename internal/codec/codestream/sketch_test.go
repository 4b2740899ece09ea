package codestream

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// sketch is a codestream in pieces, which tests write or edit.
type sketch struct {
	main  [][]byte // marker segments, from SIZ on
	parts []sketchPart
}

type sketchPart struct {
	tile, part, declared int
	header               [][]byte
	body                 []byte
	openEnded            bool
}

func u16(v int) []byte { return binary.BigEndian.AppendUint16(nil, uint16(v)) }
func u32(v int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(v)) }

func seg(m marker, fields ...[]byte) []byte {
	body := slices.Concat(fields...)
	return slices.Concat(u16(int(m)), u16(len(body)+2), body)
}

func (p sketchPart) bytes() []byte {
	rest := slices.Concat(slices.Concat(p.header...), u16(int(sod)), p.body)
	length := sotBytes + len(rest)
	if p.openEnded {
		length = 0
	}
	return append(seg(sot, u16(p.tile), u32(length), []byte{byte(p.part), byte(p.declared)}), rest...)
}

func (s *sketch) bytes() []byte {
	data := append(u16(int(soc)), slices.Concat(s.main...)...)
	for _, p := range s.parts {
		data = append(data, p.bytes()...)
	}
	return append(data, u16(int(eoc))...)
}

// dissect takes an encoder's codestream apart.
func dissect(data []byte) *sketch {
	data = bytes.Clone(data[2:])
	segments := func(last marker) (list [][]byte) {
		for markerAt(data) != last {
			n := 2 + be16(data[2:])
			list, data = append(list, data[:n:n]), data[n:]
		}
		return list
	}
	s := &sketch{main: segments(sot)}
	for markerAt(data) == sot {
		start, _ := readSOT(data)
		next := data[start.length:]
		data = data[sotBytes:start.length:start.length]
		p := sketchPart{tile: int(start.tile), part: int(start.part), declared: int(start.declared), header: segments(sod)}
		p.body, data = data[2:], next
		s.parts = append(s.parts, p)
	}
	return s
}

func find(header [][]byte, m marker) []byte {
	return header[slices.IndexFunc(header, func(s []byte) bool { return markerAt(s) == m })]
}

// packets splits a tile-part whose packets all start with SOP.
func (p sketchPart) packets() (list [][]byte) {
	start := []byte{0xFF, 0x91, 0, 4}
	for _, rest := range bytes.Split(p.body, start)[1:] {
		list = append(list, slices.Concat(start, rest))
	}
	return list
}

// sizOf describes an image of 8-bit components in square tiles.
func sizOf(width, height, tile, components int) []byte {
	return seg(siz, u16(0), u32(width), u32(height), u32(0), u32(0), u32(tile), u32(tile), u32(0), u32(0),
		u16(components), bytes.Repeat([]byte{7, 1, 1}, components))
}

// style gives the fields of a reversible COD or COC.
type style struct {
	order         Order
	layers        int // 0 means 1
	levels, block byte
	modes         byte
	precincts     []byte
}

func (s style) fields() []byte {
	return append([]byte{s.levels, s.block, s.block, s.modes, 1}, s.precincts...)
}

func (s style) flags() byte { return byte(min(len(s.precincts), 1)) }

func (s style) cod() []byte {
	return seg(cod, []byte{s.flags(), byte(s.order)}, u16(max(s.layers, 1)), []byte{0}, s.fields())
}

func (s style) coc(component byte) []byte { return seg(coc, []byte{component, s.flags()}, s.fields()) }

// steps gives each of any number of subbands the bit-planes, with one guard bit.
func steps(planes byte) []byte {
	return append([]byte{1 << 5}, bytes.Repeat([]byte{planes << 3}, 3*maxLevels+1)...)
}

func oneTile(size []byte, s style, body []byte) *sketch {
	return &sketch{main: [][]byte{size, s.cod(), seg(qcd, steps(10))}, parts: []sketchPart{{declared: 1, body: body}}}
}

// packet stuffs and pads header bits, given as digits and spaces, and adds a body.
func packet(header, body string) []byte {
	var data []byte
	free := 0
	for _, digit := range strings.ReplaceAll(header, " ", "") {
		if free == 0 {
			if free = 8; len(data) > 0 && data[len(data)-1] == 0xFF {
				free = 7
			}
			data = append(data, 0)
		}
		free--
		data[len(data)-1] |= byte(digit-'0') << free
	}
	if data[len(data)-1] == 0xFF {
		data = append(data, 0)
	}
	return append(data, body...)
}

func onStorage(data []byte) *source.Source {
	return source.FromReaderAt(bytes.NewReader(data), int64(len(data)))
}

func open(src *source.Source) (*Stream, error) {
	return Open(src, source.Range{Length: src.Size()}, Limits{})
}

// reading is all that a codestream says: a line for each coded block, and the warnings' codes.
type reading struct {
	blocks   []string
	warnings []string
}

// describe reads the wanted blocks of a tile. It gives their coding and their bytes, but not their place in the file.
func describe(src *source.Source, index Index, wants []Want, layers int) (lines []string, err error) {
	var res Resolution
	var r BlockReader
	for _, want := range wants {
		index.tile.Resolution(want.Component, want.Resolution, &res)
		for i, s := range res.Subbands() {
			rect := want.Rect
			if res.Number > 0 {
				rect = Split(rect, s.Orientation)
			}
			r.Begin(&index, &res, &res.subbands[i], layers)
			cells := res.BlocksOver(rect)
			for n := range cells.Dx() * cells.Dy() {
				var b Block
				r.Ranges, r.Segments = nil, nil
				if coded, err := r.Read(cells.Min.X+n%cells.Dx(), cells.Min.Y+n/cells.Dx(), &b); err != nil {
					return nil, err
				} else if coded {
					lines = append(lines, describeBlock(src, &r, b))
				}
			}
		}
	}
	return lines, nil
}

func describeBlock(src *source.Source, r *BlockReader, b Block) string {
	var coded []byte
	for _, span := range r.Ranges {
		data, _ := src.View(span, nil)
		coded = append(coded, data...)
	}
	return fmt.Sprintf("c%d r%d o%d %v %dx%d planes %d coder %d skipped %d passes %d %v %q", r.res.Component, r.res.Number,
		b.Orientation, b.Corner, b.Width, b.Height, b.Planes, b.Coder, b.Skipped, b.Passes, r.Segments, coded)
}

func wantAll(t *Tile) (wants []Want) {
	var res Resolution
	for c := range t.Styles {
		for r := range int(t.Styles[c].Levels) + 1 {
			t.Resolution(c, r, &res)
			wants = append(wants, Want{Component: c, Resolution: r, Rect: res.Rect})
		}
	}
	return wants
}

func readFrom(src *source.Source, layers int) (got reading, err error) {
	s, err := open(src)
	if err != nil {
		return got, err
	}
	warnings := s.Warnings
	for number := range s.TileCount() {
		t, err := s.Tile(src, number)
		if err != nil {
			return got, err
		}
		index, err := t.Index(src, nil)
		if err != nil {
			return got, err
		}
		lines, err := describe(src, index, wantAll(t), layers)
		if err != nil {
			return got, err
		}
		got.blocks, warnings = append(got.blocks, lines...), fault.AddWarnings(warnings, index.Warnings...)
	}
	for _, w := range warnings {
		got.warnings = append(got.warnings, w.Code)
	}
	return got, nil
}

func mustRead(t *testing.T, data []byte) reading {
	t.Helper()
	got, err := readFrom(source.FromBytes(data), AllLayers)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// checkReading reads data from memory and from storage.
func checkReading(t *testing.T, data []byte, blocks []string, warnings ...string) {
	t.Helper()
	for _, src := range []*source.Source{source.FromBytes(data), onStorage(data)} {
		got, err := readFrom(src, AllLayers)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(got.blocks, blocks) || !slices.Equal(got.warnings, warnings) {
			t.Errorf("in memory: %v; got %d blocks and the warnings %v, want the original %d and %v",
				src.InMemory(), len(got.blocks), got.warnings, len(blocks), warnings)
		}
	}
}

func checkRefusal(t *testing.T, data []byte, code fault.Code, cause string) {
	t.Helper()
	for _, src := range []*source.Source{source.FromBytes(data), onStorage(data)} {
		if _, err := readFrom(src, AllLayers); fault.CodeOf(err) != code || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %s: %v, want %s with %q", fault.CodeOf(err), err, code, cause)
		}
	}
}
