package container

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"
	"unsafe"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Codestream is one opened codestream of a file.
type Codestream struct {
	Stream   *codestream.Stream // nil for a cell that the file leaves out
	Cut      error              // what it lacks, or nil
	Warnings []fault.Warning    // what opening it found

	name      string          // such as "frame 3"; empty for a plain file's
	remarks   []fault.Warning // departures that only validation tells of
	fragments []fragment      // nil if Stream's offsets are the file's

	// In a stack, the file is this part of the source, which is never the first, and it starts there.
	part      int
	partStart int64
}

// fragment is a run of the file's bytes, and where it starts among the joined bytes of a codestream.
// Those are numbered from the first fragment's offset, since an offset of 0 stands for none.
type fragment struct {
	source.Range
	start int64
}

// open reads the codestream that fills extent of src, and into b the boxes around it, if any.
func (c *Codestream) open(src *source.Source, extent source.Range, f *File, b *boxes) error {
	if err := b.find(src, extent); err != nil {
		return err
	}
	stream, err := b.openCodestream(src, f.limits)
	c.Cut = cmp.Or(b.checkCut(stream, err), b.cut)
	if c.Cut != nil && (!f.partial || fault.CodeOf(c.Cut) != fault.Truncated) {
		return c.Cut
	}
	if err != nil {
		if stream, err = codestream.OpenCut(src, b.codestream, f.limits, c.Cut); err != nil {
			return err
		}
	}
	b.compareHeader(&stream.Size)
	c.Stream, c.remarks = stream, b.remarks
	c.Warnings = c.locateAll(slices.Concat(b.warnings, stream.Warnings))
	if c.Cut != nil {
		c.Cut = c.Locate(c.Cut)
		c.Warnings = append(c.Warnings, codestream.Partial(c.Cut))
	}
	return nil
}

// Source returns what Stream's methods must be given, for the file's own source.
func (c *Codestream) Source(src *source.Source) *source.Source {
	if c.part > 0 {
		src, _ = src.Part(c.part)
	}
	if c.fragments == nil {
		return src
	}
	last := c.fragments[len(c.fragments)-1]
	return source.FromReaderAt(joined{c, src}, last.start+last.Length)
}

// joined reads the fragments of a codestream as if nothing lay between them.
type joined struct {
	codestream *Codestream
	file       *source.Source
}

func (j joined) ReadAt(dst []byte, offset int64) (int, error) {
	var copies []source.Copy
	filled := int64(0)
	for _, r := range j.codestream.appendOwnRanges(nil, source.Range{Offset: offset, Length: int64(len(dst))}) {
		copies, filled = append(copies, source.Copy{From: r, To: filled}), filled+r.Length
	}
	if err := j.file.Gather(dst, copies); err != nil {
		return 0, err
	}
	if filled < int64(len(dst)) {
		return int(filled), io.EOF
	}
	return len(dst), nil
}

// Fragmented reports whether Stream's offsets differ from the file's.
func (c *Codestream) Fragmented() bool { return c.fragments != nil || c.part > 0 }

// AppendRanges appends the runs of the file that hold a range of a fragmented codestream.
func (c *Codestream) AppendRanges(list []source.Range, r source.Range) []source.Range {
	first := len(list)
	list = c.appendOwnRanges(list, r)
	for i := first; i < len(list); i++ {
		list[i].Offset += c.partStart
	}
	return list
}

// appendOwnRanges counts from the start of the codestream's own file, also in a stack.
func (c *Codestream) appendOwnRanges(list []source.Range, r source.Range) []source.Range {
	if c.fragments == nil {
		return append(list, r)
	}
	for i := c.fragmentAt(r.Offset); i < len(c.fragments) && c.fragments[i].start < r.End(); i++ {
		f := c.fragments[i]
		if from, to := max(r.Offset, f.start), min(r.End(), f.start+f.Length); from < to {
			list = append(list, source.Range{Offset: f.Offset + from - f.start, Length: to - from})
		}
	}
	return list
}

func (c *Codestream) fragmentAt(offset int64) int {
	return max(sort.Search(len(c.fragments), func(i int) bool { return c.fragments[i].start > offset })-1, 0)
}

// locate turns a message about the codestream, and the offset in it, into ones about the file.
func (c *Codestream) locate(detail string, offset int64) (string, int64) {
	if c.fragments != nil && offset > 0 {
		f := c.fragments[c.fragmentAt(offset)]
		inFile := f.Offset + offset - f.start
		detail, offset = strings.Replace(detail, fmt.Sprint("byte ", offset), fmt.Sprint("byte ", inFile), 1), inFile
	}
	if c.name != "" {
		detail = "in " + c.name + ", " + detail
	}
	return detail, offset
}

// locateAll does that to warnings, in place.
func (c *Codestream) locateAll(warnings []fault.Warning) []fault.Warning {
	for i := range warnings {
		w := &warnings[i]
		w.Detail, w.Offset = c.locate(w.Detail, w.Offset)
	}
	return warnings
}

// Locate makes an error from Stream tell which codestream it is about, and where in the file.
func (c *Codestream) Locate(err error) error {
	e, ok := errors.AsType[*fault.Error](err)
	if !ok || c.name == "" {
		return err
	}
	located := *e
	located.Detail, located.Offset = c.locate(e.Detail, e.Offset)
	return &located
}

// Name tells the codestream from the file's others, and is empty for a plain file's.
func (c *Codestream) Name() string { return c.name }

func (c *Codestream) hostBytes() int64 {
	size := int64(unsafe.Sizeof(*c)) + int64(len(c.fragments))*int64(unsafe.Sizeof(fragment{}))
	if c.Stream != nil {
		size += c.Stream.HostBytes()
	}
	return size
}
