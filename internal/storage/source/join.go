package source

import (
	"io"
	"slices"
	"sort"
)

// joined is several files, laid end to end.
type joined struct {
	parts  []*Source
	starts []int64
}

// remoteJoined has a part that is on another machine.
type remoteJoined struct{ *joined }

// Join lays files end to end, so that one offset names a byte of any. They stay their owner's to release.
func Join(parts ...*Source) *Source {
	j, size := &joined{parts: parts}, int64(0)
	for _, part := range parts {
		j.starts, size = append(j.starts, size), size+part.size
	}
	whole := &Source{storage: j, joined: j, size: size}
	if slices.ContainsFunc(parts, (*Source).Remote) {
		whole.remote = remoteJoined{j}
	}
	return whole
}

// Parts counts the files that were joined. It is 0 for a single file.
func (f *Source) Parts() int {
	if f.joined == nil {
		return 0
	}
	return len(f.joined.parts)
}

// Part returns one of the files that were joined, and the offset at which it starts.
func (f *Source) Part(i int) (part *Source, start int64) {
	return f.joined.parts[i], f.joined.starts[i]
}

func (j *joined) partAt(offset int64) int {
	return sort.Search(len(j.starts), func(i int) bool { return j.starts[i] > offset }) - 1
}

func (j *joined) ReadAt(dst []byte, offset int64) (n int, err error) {
	for i := j.partAt(offset); n < len(dst); i++ {
		if i == len(j.parts) {
			return n, io.EOF
		}
		read, err := j.parts[i].ReadAt(dst[n:], offset+int64(n)-j.starts[i])
		if n += read; err != nil && err != io.EOF { //nolint:errorlint // Only a bare io.EOF is the part's end.
			return n, err
		}
	}
	return n, nil
}

func (j remoteJoined) Prefetch(ranges []Range) {
	byPart := map[int][]Range{}
	for _, r := range ranges {
		i := j.partAt(r.Offset)
		r.Offset -= j.starts[i]
		r.Length = min(r.Length, j.parts[i].size-r.Offset)
		byPart[i] = append(byPart[i], r)
	}
	for i, own := range byPart {
		j.parts[i].Prefetch(own...)
	}
}
