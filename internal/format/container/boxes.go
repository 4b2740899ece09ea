package container

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// boxes holds what the boxes of a file say (T.800 annex I).
type boxes struct {
	kind          string // "j2k", "jp2" or "jph"
	compatible    bool   // a JP2 or JPH reader may ignore what it does not know
	codestream    source.Range
	lacking       int64 // bytes that the codestream's box claims beyond the file's end
	surplus       int64 // bytes from the end of that box to the end of the file, if they are no box
	codestreamBox int64 // the offset of that box
	cut           error // a box after the codestream's is cut short
	geoJP2, gml   []byte
	warnings      []fault.Warning
	remarks       []fault.Warning // departures that only validation tells of

	hasCodestream, hasHeader, hasFileType, hasFragments bool
	header
}

// box is the type and place of a box. Its content may claim to go beyond its parent's.
type box struct {
	kind    [4]byte
	offset  int64
	content source.Range
}

func (b *box) name() string { return string(b.kind[:]) }

func (b *box) malformed(format string, args ...any) error {
	return codestream.Malformed(b.offset, "the box %q %s", b.name(), fmt.Sprintf(format, args...))
}

const (
	maxBoxes        = 1 << 16
	maxContentBytes = 1 << 26 // of a box that is read into memory
)

// boxReader reads box headers and contents.
type boxReader struct {
	src     *source.Source
	scratch []byte
	count   int
}

// next reads the header of the box at offset. A content with a negative length marks an impossible
// box, and whole is false if the header itself does not fit before end.
func (r *boxReader) next(offset, end int64) (b box, whole bool, err error) {
	if r.count++; r.count > maxBoxes {
		return b, false, fault.New(fault.TooLarge, "the file has more than the limit of %d boxes; remove its metadata", maxBoxes)
	}
	data, err := r.src.View(source.Range{Offset: offset, Length: min(16, end-offset)}, &r.scratch)
	if err != nil || len(data) < 8 {
		return b, false, err
	}
	b = box{kind: [4]byte(data[4:]), offset: offset}
	length, headerBytes := int64(binary.BigEndian.Uint32(data)), int64(8)
	switch {
	case length == 0:
		length = end - offset
	case length == 1 && len(data) < 16:
		return b, false, nil
	case length == 1:
		length, headerBytes = int64(min(binary.BigEndian.Uint64(data[8:]), math.MaxInt64/2)), 16
	}
	b.content = source.Range{Offset: offset + headerBytes, Length: length - headerBytes}
	return b, true, nil
}

// content returns a box's bytes, which last until the next read.
func (r *boxReader) content(b *box) ([]byte, error) {
	if b.content.Length > maxContentBytes {
		return nil, fault.New(fault.TooLarge, "the box %q has %d bytes, and the limit is %d; remove it", b.name(), b.content.Length, maxContentBytes)
	}
	return r.src.View(b.content, &r.scratch)
}

// children visits the boxes within a superbox.
func (r *boxReader) children(parent *box, visit func(box) error) error {
	for offset, end := parent.content.Offset, parent.content.End(); offset < end; {
		b, whole, err := r.next(offset, end)
		if err != nil {
			return err
		}
		if !whole || b.content.Length < 0 || b.content.End() > end {
			return parent.malformed("holds a box at byte %d that does not fit it", offset)
		}
		if err := visit(b); err != nil {
			return err
		}
		offset = b.content.End()
	}
	return nil
}

// knownAtTop tells a cut box from padding, after the codestream.
var knownAtTop = []string{"jp2h", "jp2c", "jp2i", "xml ", "uuid", "uinf", "asoc", "lbl ", "free", "rreq", "jpch", "jplh", "mdat", "jumb"}

// find locates the codestream within extent, which holds it bare or in boxes.
func (f *boxes) find(src *source.Source, extent source.Range) error {
	head, err := src.View(source.Range{Offset: extent.Offset, Length: min(int64(len(boxSignature)), extent.Length)}, nil)
	if err != nil {
		return err
	}
	if len(head) > 0 && begins(head, boxSignature) {
		return f.read(src, extent)
	}
	f.kind, f.codestream = "j2k", extent
	return nil
}

func (f *boxes) read(src *source.Source, extent source.Range) error {
	r, size := boxReader{src: src}, extent.End()
	f.kind, f.compatible = "jp2", true
	for offset := extent.Offset + int64(len(boxSignature)); offset < size; {
		b, whole, err := r.next(offset, size)
		if err != nil {
			return err
		}
		zeros := f.hasCodestream && b.kind == [4]byte{} // they would pass for a box that ends with the file
		if fits := whole && b.content.Length >= 0 && b.content.End() <= size; !fits || zeros {
			err := f.readBroken(b, whole, offset, size)
			if f.hasCodestream && fault.CodeOf(err) == fault.Truncated {
				f.cut = err
			} else if err != nil {
				return err
			}
			break
		}
		if err := f.readTop(&r, b); err != nil {
			return err
		}
		offset = b.content.End()
	}
	return f.finish(extent.Offset, size)
}

// readBroken handles a top-level box that does not fit the file.
func (f *boxes) readBroken(b box, whole bool, offset, size int64) error {
	switch {
	case f.hasCodestream && !slices.Contains(knownAtTop, b.name()):
		f.remark(offset, "trailing_bytes", "%d bytes follow the last box", size-offset)
		if offset == f.codestream.End() {
			f.surplus = size - offset
		}
		return nil
	case !whole:
		return codestream.Truncated("it ends at byte %d, within the header of a box", size)
	case b.content.Length < 0:
		return b.malformed("is shorter than its own header")
	case b.name() == "jp2c" && !f.hasCodestream:
		f.hasCodestream, f.codestreamBox, f.lacking = true, b.offset, b.content.End()-size
		f.codestream = source.Range{Offset: b.content.Offset, Length: size - b.content.Offset}
		return nil
	}
	return codestream.Truncated("the box %q at byte %d lacks %d bytes", b.name(), b.offset, b.content.End()-size)
}

func (f *boxes) readTop(r *boxReader, b box) error {
	switch b.name() {
	case "ftyp":
		return f.readFileType(r, b)
	case "jp2h":
		if !f.hasHeader {
			if f.hasHeader, f.offset = true, b.offset; f.hasCodestream {
				f.remark(b.offset, "misplaced_box", "the JP2 header box follows the codestream")
			}
			return f.readHeader(r, b)
		}
		f.remark(b.offset, "misplaced_box", "a second JP2 header box was ignored")
	case "jp2c":
		if f.hasCodestream {
			f.warn(0, "extra_codestreams", "the file has several codestreams; only the first was read")
		} else {
			f.hasCodestream, f.codestreamBox, f.codestream = true, b.offset, b.content
		}
	case "colr", "pclr", "cmap", "cdef":
		f.warn(b.offset, "misplaced_box", "the box %q stands outside the JP2 header box, and was applied all the same", b.name())
		return f.readLeaf(r, b)
	case "uuid":
		return f.readGeoJP2(r, b)
	case "asoc":
		return f.readGML(r, b)
	case "ftbl":
		f.hasFragments = f.hasFragments || !f.hasCodestream
	case "comp":
		if !f.compatible {
			return codestream.Unsupported("Part 2 composition of layers (the JPX box \"comp\")")
		}
	case "jpch", "jplh":
		if !f.compatible && b.content.Length > 0 {
			f.warn(0, "ignored_box", "the JPX box %q was ignored; only the JP2 header was applied", b.name())
		}
	}
	return nil
}

func (f *boxes) readFileType(r *boxReader, b box) error {
	data, err := r.content(&b)
	if err != nil {
		return err
	}
	if len(data) < 8 {
		return b.malformed("is too short")
	}
	f.compatible, f.hasFileType = false, true
	for brand := range slices.Chunk(data, 4) {
		f.compatible = f.compatible || string(brand) == "jp2 " || string(brand) == "jph "
	}
	switch brand := string(data[:4]); {
	case brand == "jph ":
		f.kind = "jph"
	case f.compatible:
	case brand == "mjp2" || brand == "mj2s":
		return fault.New(fault.UnsupportedFormat, "the file looks like Motion JPEG 2000; extract its frames as codestreams")
	case brand == "jpm ":
		return fault.New(fault.UnsupportedFormat, "the file looks like a JPM compound document; extract its images as JP2 files")
	}
	return nil
}

func (f *boxes) finish(start, size int64) error {
	switch {
	case f.hasFragments:
		return codestream.Unsupported("a Part 2 fragment table (the JPX box \"ftbl\")")
	case !f.hasCodestream:
		return codestream.Truncated("it ends at byte %d, before the box with the codestream", size)
	case !f.hasHeader:
		f.warn(f.codestream.Offset, "missing_header", "the file has no JP2 header box, so nothing is known of its colours")
	case !f.hasSize:
		f.remark(f.offset, "missing_box", "the JP2 header box has no image header box")
	case f.color.name == "" && f.kind == "jp2": // JPH may go without (T.814 annex D)
		f.remark(f.offset, "missing_box", "the JP2 header box has no colour specification box")
	}
	if !f.hasFileType {
		f.remark(start+int64(len(boxSignature)), "missing_box", "the file type box is missing")
	}
	return nil
}

// openCodestream looks beyond a box that ends before its codestream does, if EOC lies there.
func (f *boxes) openCodestream(src *source.Source, limits Limits) (*codestream.Stream, error) {
	stream, err := codestream.Open(src, f.codestream, limits)
	if f.surplus == 0 || fault.CodeOf(err) != fault.Truncated {
		return stream, err
	}
	end := f.codestream.End()
	longer := source.Range{Offset: f.codestream.Offset, Length: f.codestream.Length + f.surplus}
	if whole, still := codestream.Open(src, longer, limits); still == nil && whole.Ended {
		f.remarks = slices.DeleteFunc(f.remarks, func(w fault.Warning) bool { return w.Offset == end })
		f.warn(f.codestreamBox, "wrong_box_length", "the codestream goes on beyond the end of its box, and was read in full")
		return whole, nil
	}
	return nil, err
}

// checkCut judges the outcome of opening the codestream. A box that claims too much is harmless
// only if its codestream has every packet.
func (f *boxes) checkCut(stream *codestream.Stream, err error) error {
	switch {
	case f.lacking == 0 || err != nil && fault.CodeOf(err) != fault.Malformed:
		return err
	case err != nil:
		return codestream.Truncated("the box with the codestream lacks %d bytes", f.lacking)
	case !stream.Ended && f.lacking <= 2: // they are EOC, of which the codestream warns
		return nil
	}
	f.warn(f.codestreamBox, "wrong_box_length", "the box with the codestream claims %d bytes beyond the end of the file, but every packet is there", f.lacking)
	return nil
}

func (f *boxes) warn(offset int64, code, format string, args ...any) {
	f.warnings = codestream.AddDeparture(f.warnings, codestream.Departure(offset, code, format, args...))
}

func (f *boxes) remark(offset int64, code, format string, args ...any) {
	f.remarks = codestream.AddDeparture(f.remarks, codestream.Departure(offset, code, format, args...))
}
