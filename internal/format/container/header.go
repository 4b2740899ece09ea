package container

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
)

// header holds the boxes within the JP2 header box (T.800 I.5.3).
type header struct {
	offset                    int64 // of the header box
	hasSize                   bool
	width, height, components int64
	depth                     byte   // as in SIZ, or variedDepths
	depths                    []byte // by component

	color       colorSpace
	palette     []paletteColumn
	mappings    []mapping
	definitions []definition

	resolutionX, resolutionY float64 // per metre
	captured                 bool    // the resolution is that of capture, and not of display
}

const variedDepths = 255

type paletteColumn struct {
	raster.Format
	values []int32
}

// mapping is an entry of the component mapping box.
type mapping struct {
	component, column int
	throughPalette    bool
}

// definition is an entry of the channel definition box.
type definition struct{ channel, kind, color int }

// The kinds of channel (T.800 table I.16).
const (
	colorChannel = iota
	opacityChannel
	premultipliedChannel
)

func be16(data []byte) int   { return int(binary.BigEndian.Uint16(data)) }
func be32(data []byte) int64 { return int64(binary.BigEndian.Uint32(data)) }

func formatOf(b byte) raster.Format {
	return raster.Format{Depth: int(b&0x7F) + 1, Signed: b&0x80 != 0}
}

func (f *boxes) readHeader(r *boxReader, parent box) error {
	return r.children(&parent, func(b box) error {
		switch b.name() {
		case "res ":
			return f.readResolutions(r, b)
		case "ihdr", "bpcc", "colr", "pclr", "cmap", "cdef":
			return f.readLeaf(r, b)
		}
		return nil
	})
}

// readResolutions only warns of damage, since no sample depends on these boxes.
func (f *boxes) readResolutions(r *boxReader, parent box) error {
	err := r.children(&parent, func(b box) error {
		if b.name() != "resc" && b.name() != "resd" {
			return nil
		}
		return f.readLeaf(r, b)
	})
	if fault.CodeOf(err) != fault.Malformed {
		return err
	}
	f.warn(parent.offset, "ignored_box", "the resolution box at byte %d is damaged and was ignored", parent.offset)
	return nil
}

func (h *header) readLeaf(r *boxReader, b box) error {
	data, err := r.content(&b)
	if err != nil {
		return err
	}
	ok := true
	switch b.name() {
	case "ihdr":
		ok = h.readImageHeader(data)
	case "bpcc":
		h.depths = bytes.Clone(data)
	case "colr":
		ok = h.color.consider(data)
	case "pclr":
		return h.readPalette(b, data)
	case "cmap":
		ok = h.readMappings(data)
	case "cdef":
		ok = h.readDefinitions(data)
	case "resc", "resd":
		ok = h.readResolution(data, b.name() == "resc")
	}
	if !ok {
		return b.malformed("cannot have a content of %d bytes", len(data))
	}
	return nil
}

func (h *header) readImageHeader(data []byte) bool {
	if len(data) < 14 {
		return false
	}
	h.hasSize = true
	h.height, h.width, h.components, h.depth = be32(data), be32(data[4:]), int64(be16(data[8:])), data[10]
	return true
}

func (h *header) readPalette(b box, data []byte) error {
	if len(data) < 3 || be16(data) == 0 || data[2] == 0 || len(data) < 3+int(data[2]) {
		return b.malformed("has no entries")
	}
	entries, columns := be16(data), make([]paletteColumn, data[2])
	rowBytes := 0
	for i := range columns {
		if columns[i].Format = formatOf(data[3+i]); columns[i].Depth > 31 {
			return codestream.Unsupported("a palette with a depth of %d bits (the most is 31)", columns[i].Depth)
		}
		rowBytes += (columns[i].Depth + 7) / 8
	}
	if data = data[3+len(columns):]; len(data) < entries*rowBytes {
		return b.malformed("is too short for its %d entries", entries)
	}
	for i := range columns {
		data = columns[i].read(data, entries, rowBytes)
	}
	h.palette = columns
	return nil
}

// read takes a value from each row, and returns the data from the next column on.
func (c *paletteColumn) read(data []byte, entries, rowBytes int) []byte {
	size, spare := (c.Depth+7)/8, 32-c.Depth
	c.values = make([]int32, entries)
	for i := range c.values {
		var value uint32
		for _, b := range data[i*rowBytes:][:size] {
			value = value<<8 | uint32(b)
		}
		if c.values[i] = int32(value << spare >> spare); c.Signed {
			c.values[i] = int32(value<<spare) >> spare
		}
	}
	return data[size:]
}

// maxChannels equals the most components of a codestream.
const maxChannels = 16384

func (h *header) readMappings(data []byte) bool {
	if len(data) == 0 || len(data)%4 != 0 || len(data)/4 > maxChannels {
		return false
	}
	h.mappings = make([]mapping, 0, len(data)/4)
	for entry := range slices.Chunk(data, 4) {
		h.mappings = append(h.mappings, mapping{component: be16(entry), throughPalette: entry[2] != 0, column: int(entry[3])})
	}
	return true
}

func (h *header) readDefinitions(data []byte) bool {
	if len(data) < 2 || len(data) < 2+6*be16(data) {
		return false
	}
	h.definitions = make([]definition, 0, be16(data))
	for entry := range slices.Chunk(data[2:2+6*be16(data)], 6) {
		h.definitions = append(h.definitions, definition{channel: be16(entry), kind: be16(entry[2:]), color: be16(entry[4:])})
	}
	return true
}

// readResolution prefers the resolution of capture. One with a zero in it counts as unknown.
func (h *header) readResolution(data []byte, captured bool) bool {
	if len(data) < 10 {
		return false
	}
	y := float64(be16(data)) / float64(be16(data[2:])) * math.Pow10(int(int8(data[8])))
	x := float64(be16(data[4:])) / float64(be16(data[6:])) * math.Pow10(int(int8(data[9])))
	if x*y > 0 && !math.IsInf(x*y, 0) && !h.captured {
		h.resolutionX, h.resolutionY, h.captured = x, y, captured
	}
	return true
}

// compareHeader warns where the boxes disagree with the codestream, which is the authority.
func (f *boxes) compareHeader(size *codestream.Size) {
	if !f.hasSize {
		return
	}
	const code = "header_mismatch"
	if f.width != int64(size.Image.Dx()) || f.height != int64(size.Image.Dy()) || f.components != int64(len(size.Components)) {
		f.warn(f.offset, code, "the image header box says %dx%d with %d components, and the codestream, which was followed, %dx%d with %d",
			f.width, f.height, f.components, size.Image.Dx(), size.Image.Dy(), len(size.Components))
		return
	}
	for i, c := range size.Components {
		depth := f.depth
		if depth == variedDepths && i < len(f.depths) {
			depth = f.depths[i]
		}
		if depth != variedDepths && formatOf(depth) != c.Format {
			f.warn(f.offset, code, "the header box and the codestream disagree on the depth or sign of component %d; the codestream was followed", i)
			return
		}
	}
}

// setPalette sends the first component through every column.
func (h *header) setPalette(columns []paletteColumn) {
	h.palette = columns
	for column := range columns {
		h.mappings = append(h.mappings, mapping{column: column, throughPalette: true})
	}
}
