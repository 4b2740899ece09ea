package source

import "io"

// Section is a range of the file, as a file of its own. The whole stays its owner's to release.
func (f *Source) Section(r Range) *Source {
	if f.InMemory() {
		return FromBytes(f.memory[r.Offset:r.End():r.End()])
	}
	part := FromReaderAt(io.NewSectionReader(f, r.Offset, r.Length), r.Length)
	if f.Remote() {
		part.remote = remoteSection{f, r.Offset}
	}
	return part
}

type remoteSection struct {
	whole *Source
	start int64
}

func (s remoteSection) Prefetch(ranges []Range) {
	shifted := make([]Range, len(ranges))
	for i, r := range ranges {
		shifted[i] = Range{Offset: s.start + r.Offset, Length: r.Length}
	}
	s.whole.Prefetch(shifted...)
}

// Holding makes Release call release too, and returns f. It must come before the source is shared.
func (f *Source) Holding(release func()) *Source {
	f.release = release
	return f
}

// Streamed is storage, such as a deflated file in a zip, whose first read costs as much as all of the file.
type Streamed interface {
	// Head fills p with the start of the file, at the cost of just that.
	Head(p []byte) error
}

// headBytes hold the headers of nearly any image.
const headBytes = 64 << 10

// Head gives the part of the file that is cheap to read. Unless the storage is Streamed, that is f itself.
func (f *Source) Head() (*Source, error) {
	streamed, ok := f.storage.(Streamed)
	if !ok || f.size <= headBytes {
		return f, nil
	}
	head := make([]byte, headBytes)
	return FromBytes(head), streamed.Head(head)
}
