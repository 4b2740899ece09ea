package container

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/codec/jfif"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// itemReader reads the items of encapsulated pixel data (PS3.5 A.4).
type itemReader struct{ source.Cursor }

func newItemReader(src *source.Source) *itemReader {
	return &itemReader{source.Cursor{Source: src, Reach: itemHeaderBytes + int64(len(boxSignature))}}
}

// item returns the value of the item at offset, which may reach beyond the file. last marks the delimiter.
func (r *itemReader) item(offset int64) (value source.Range, last bool, err error) {
	data, err := r.At(offset, itemHeaderBytes, "a fragment of the pixel data")
	if err != nil {
		return value, false, err
	}
	tag, length := tagAt(data), binary.LittleEndian.Uint32(data[4:])
	if tag != sequenceEndTag && (tag != itemTag || length == 0xFFFF_FFFF) {
		return value, false, codestream.Malformed(offset, "the pixel data holds something that is not a fragment")
	}
	return source.Range{Offset: offset + itemHeaderBytes, Length: int64(length)}, tag == sequenceEndTag, nil
}

// signature returns the signature that a fragment starts with, or "". It may run on into the next ones.
func (r *itemReader) signature(value source.Range) (string, error) {
	head := make([]byte, 0, len(boxSignature))
	for value.Length > 0 && value.Offset < r.Source.Size() {
		data, err := r.At(value.Offset, min(value.Length, int64(cap(head)-len(head)), r.Source.Size()-value.Offset), "a fragment")
		if err != nil {
			return "", err
		}
		if head = append(head, data...); len(head) == cap(head) {
			break
		}
		if value, _, err = r.item(value.End()); err != nil && !IsDamage(err) { // the walk will come to the damage
			return "", err
		}
	}
	for _, signature := range [...]string{codestreamSignature, boxSignature, jfif.Signature} {
		if bytes.HasPrefix(head, []byte(signature)) {
			return signature, nil
		}
	}
	if isRLEHeader(head) {
		return rleSignature, nil
	}
	return "", nil
}

// signatureAt is signature for the item at an offset.
func (r *itemReader) signatureAt(offset int64) (string, error) {
	value, _, err := r.item(offset)
	if err != nil {
		return "", err
	}
	return r.signature(value)
}

// frameFinder divides the fragments among the frames.
type frameFinder struct {
	*itemReader
	file   *File
	first  int64 // the offset of the first fragment's item
	starts []int64
	end    int64 // of the last fragment
}

// findFrames gives each frame's run of items. Where the file is cut short, it may give fewer than the header says.
func (f *File) findFrames(r *elementReader, a *attributes) ([]source.Range, error) {
	if err := f.limits.CheckTiles(float64(a.frames)); err != nil {
		return nil, err
	}
	finder := frameFinder{itemReader: newItemReader(r.Source), file: f}
	basic, last, err := finder.item(r.pixels.value.Offset)
	if err != nil {
		return nil, err
	}
	if finder.first = basic.End(); last {
		return nil, codestream.Malformed(r.pixels.offset, "the pixel data is empty")
	}
	table, entryBytes := element{offset: r.pixels.value.Offset, value: basic}, 4
	if a.extendedOffsets.value.Length > 0 {
		table, entryBytes = a.extendedOffsets, 8
	}
	entries, err := r.content(table)
	if err != nil {
		return nil, err
	}
	if listed := finder.readTable(entries, entryBytes); !finder.followTable(listed, max(a.frames, 1)) {
		if err := finder.walk(a.frames); err != nil {
			return nil, err
		}
		if len(entries) > 0 && f.Cut == nil && !slices.Equal(listed, finder.starts) {
			f.warn(codestream.Departure(table.offset, "wrong_offset_table", "the offset table disagrees with the fragments and was ignored"))
		}
	}
	return finder.places(), nil
}

// readTable gives the offsets in the file that a table lists, or nil if they are out of order.
func (r *frameFinder) readTable(entries []byte, entryBytes int) []int64 {
	if len(entries)%entryBytes != 0 {
		return nil
	}
	var starts []int64
	for entry := range slices.Chunk(entries, entryBytes) {
		var wide [8]byte
		copy(wide[:], entry)
		start := r.first + int64(min(binary.LittleEndian.Uint64(wide[:]), uint64(r.Source.Size())))
		if n := len(starts); n == 0 && start != r.first || n > 0 && start <= starts[n-1] {
			return nil
		}
		starts = append(starts, start)
	}
	return starts
}

// followTable takes an offset table's word if its probed entries lead to frames.
// A slide has too many to probe them all; a wrong one fails when its frame is opened.
func (r *frameFinder) followTable(listed []int64, frames int) bool {
	if r.starts = listed; len(listed) != frames {
		return false
	}
	const probes = 64
	for i := frames - 1; i > 0; i -= frames/probes + 1 {
		value, last, err := r.item(r.starts[i])
		if err != nil || last {
			return false
		}
		if signature, _ := r.signature(value); signature == "" {
			return false
		}
	}
	return r.findEnd()
}

// findEnd reports whether the last frame's fragments lead to the delimiter, and start no other frame.
func (r *frameFinder) findEnd() bool {
	all := r.starts
	r.starts = nil
	err := r.walkFrom(all[len(all)-1])
	r.dropLookalikes(1)
	ok := err == nil && len(r.starts) == 1
	r.starts = all
	return ok
}

// walk finds the frames by their signatures.
func (r *frameFinder) walk(frames int) error {
	r.starts = nil
	err := r.walkFrom(r.first)
	r.dropLookalikes(max(frames, 1))
	switch {
	case len(r.starts) == 0 && err == nil:
		return codestream.Malformed(r.first, "the pixel data has no fragment")
	case len(r.starts) == 0 || fault.CodeOf(err) != fault.Truncated:
		return err
	case r.end == r.Source.Size() && len(r.starts) >= frames:
		return r.checkLast()
	}
	return r.file.tolerate(codestream.Truncated("it ends at byte %d, within or after frame %d of %d", r.Source.Size(), len(r.starts)-1, max(frames, 1)))
}

// checkLast lets the last frame tell whether a file that ends with a fragment is whole.
func (r *frameFinder) checkLast() error {
	err := r.checkFrame(len(r.starts) - 1)
	if err == nil {
		r.file.warn(codestream.Departure(r.end, "missing_delimiter", "the pixel data lacks the delimiter after its last fragment"))
	}
	return r.file.tolerate(err)
}

func (r *frameFinder) checkFrame(last int) error {
	start := r.starts[last]
	switch signature, err := r.signatureAt(start); {
	case err != nil || signature == rleSignature || signature == jfif.Signature && r.followsEOC(r.end): // EOI has the same code.
		return err
	case signature == jfif.Signature:
		return codestream.Truncated("it ends at byte %d, within frame %d", r.end, last)
	}
	c := Codestream{name: fmt.Sprint("frame ", last)}
	extent, err := c.joinItems(r.Source, source.Range{Offset: start, Length: r.end - start})
	if err == nil {
		err = c.open(c.Source(r.Source), extent, r.file, new(boxes))
	}
	return cmp.Or(c.Locate(err), c.Cut)
}

func (r *frameFinder) walkFrom(offset int64) error {
	opening, filled := "", offset // the end of the last fragment that is not empty
	for count := 0; ; count++ {
		value, last, err := r.item(offset)
		if r.end = offset; err != nil || last {
			return err
		}
		signature, err := r.signature(value)
		switch {
		case err != nil:
			return err
		case count == 0 || signature == boxSignature || signature != "" && (opening != boxSignature || r.followsEOC(filled)):
			r.starts, opening = append(r.starts, offset), signature
			if err := r.file.limits.CheckTiles(float64(len(r.starts))); err != nil {
				return err
			}
		case signature != "": // the codestream within a JP2 file starts a fragment
			opening = signature
		}
		if offset = value.End(); value.Length > 0 {
			filled = offset
		}
	}
}

// dropLookalikes keeps only the starts that follow an EOC marker, if that leaves as many as there should be.
// A comment or a box may hold a signature where a fragment happens to start.
func (r *frameFinder) dropLookalikes(frames int) {
	if len(r.starts) <= frames {
		return
	}
	kept := []int64{r.starts[0]}
	for _, start := range r.starts[1:] {
		if r.followsEOC(start) {
			kept = append(kept, start)
		}
	}
	if len(kept) == frames {
		r.starts = kept
	}
}

// followsEOC reports whether the fragment before an item may end a codestream. A byte of padding may follow EOC.
func (r *frameFinder) followsEOC(item int64) bool {
	tail, err := r.At(item-2, 2, "a fragment")
	return err != nil || bytes.IndexByte(tail, 0xD9) >= 0
}

func (r *frameFinder) places() []source.Range {
	places := make([]source.Range, len(r.starts))
	for i, end := len(places)-1, r.end; i >= 0; i, end = i-1, r.starts[i] {
		places[i] = source.Range{Offset: r.starts[i], Length: end - r.starts[i]}
	}
	return places
}

// joinItems finds the fragments in a run of items, and returns their extent within c.Source.
func (c *Codestream) joinItems(src *source.Source, run source.Range) (source.Range, error) {
	const maxFragments = 1 << 20
	r, first := newItemReader(src), run.Offset+itemHeaderBytes
	end := first
	for offset, count := run.Offset, 0; offset+itemHeaderBytes <= run.End(); count++ {
		value, last, err := r.item(offset)
		switch {
		case err != nil:
			return run, err
		case last || value.End() > run.End() && run.End() < src.Size():
			return run, codestream.Malformed(offset, "the fragments disagree with the offset table")
		case count == maxFragments:
			return run, fault.New(fault.TooLarge, "there are more than the limit of %d fragments; write the file with fewer", maxFragments)
		}
		offset, value.Length = value.End(), min(value.Length, run.End()-value.Offset)
		c.fragments, end = append(c.fragments, fragment{Range: value, start: end}), end+value.Length
	}
	switch fragments := c.fragments; len(fragments) {
	case 0:
		return run, codestream.Malformed(run.Offset, "the offset table gives a frame no fragment")
	case 1:
		c.fragments = nil
		return fragments[0].Range, nil
	}
	return source.Range{Offset: first, Length: end - first}, nil
}
