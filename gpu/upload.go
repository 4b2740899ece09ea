package gpu

import (
	"cmp"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/node"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/source"
)

const (
	stagedBytes = 64 << 20 // in one upload, unless a single build has more
	pieceBytes  = 1 << 20  // that one goroutine copies at a time
)

// upload sends the builds' content to their ranges of the heap, and notes each failure in its build.
func (s *station) upload(session *node.Session, builds []*build) {
	for len(builds) > 0 {
		size, n := builds[0].at.Size, 1
		for ; n < len(builds) && size+builds[n].at.Size <= min(stagedBytes, s.node.Shares.Slab); n++ {
			size += builds[n].at.Size
		}
		err := session.Workspace.Upload(size, func(data []byte, staging device.Range, copies *device.Commands) {
			stage(builds[:n], data)
			for _, b := range builds[:n] {
				copies.Copy(b.at, staging.Slice(0, b.at.Size))
				staging.Offset += b.at.Size
			}
		})
		for _, b := range builds[:n] {
			b.err = cmp.Or(b.err, blameDevice(err))
		}
		if err == nil {
			s.uploadedBytes.Add(size)
		}
		builds = builds[n:]
	}
}

// piece is a part of one build's content.
type piece struct {
	build  *build
	data   []byte // all of the build's
	copies []source.Copy
	first  bool
	err    error
}

// stage writes the builds' content to data, one after the other. One goroutine would
// fill a fifth of what the bus can carry.
func stage(builds []*build, data []byte) {
	pieces := make([]piece, 0, len(builds))
	for _, b := range builds {
		for i, copies := range cutCopies(b.content.Copies) {
			pieces = append(pieces, piece{build: b, data: data[:b.at.Size], copies: copies, first: i == 0})
		}
		data = data[b.at.Size:]
	}
	parallel.For(len(pieces), func(i int) {
		p := &pieces[i]
		if p.first {
			copy(p.data, p.build.content.Descriptors)
		}
		p.err = p.build.unit.task.Source.Gather(p.data, p.copies)
	})
	for _, p := range pieces {
		p.build.err = cmp.Or(p.build.err, p.err)
	}
}

// cutCopies divides copies into one or more lists of at most pieceBytes.
func cutCopies(copies []source.Copy) [][]source.Copy {
	lists, room := make([][]source.Copy, 1), int64(pieceBytes)
	for _, c := range copies {
		for c.From.Length > 0 {
			if room == 0 {
				lists, room = append(lists, nil), pieceBytes
			}
			n := min(c.From.Length, room)
			lists[len(lists)-1] = append(lists[len(lists)-1], source.Copy{From: source.Range{Offset: c.From.Offset, Length: n}, To: c.To})
			c = source.Copy{From: source.Range{Offset: c.From.Offset + n, Length: c.From.Length - n}, To: c.To + n}
			room -= n
		}
	}
	return lists
}
