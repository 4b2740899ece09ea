package gpu

import (
	"cmp"
	"slices"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/storage/source"
)

const (
	stagedBytes = 32 << 20  // in one upload
	pieceBytes  = 512 << 10 // that one goroutine copies at a time
)

// piece is a span of one build's content.
type piece struct {
	build  *build
	span   source.Range
	staged int64 // where it lies in its upload
	err    error
}

// upload sends the builds' content to their ranges of the heap, and notes each failure in its build.
func (w *worker) upload(session *logical.Session, builds []*build) {
	var pieces []piece
	var size int64
	for _, b := range builds {
		for offset := int64(0); offset < b.at.Size; offset += pieceBytes {
			span := source.Range{Offset: offset, Length: min(pieceBytes, b.at.Size-offset)}
			if size+span.Length > min(stagedBytes, w.device.Shares.Slab) {
				w.send(session, pieces, size)
				pieces, size = pieces[:0], 0
			}
			pieces = append(pieces, piece{build: b, span: span, staged: size})
			size += span.Length
		}
	}
	if size > 0 {
		w.send(session, pieces, size)
	}
}

func (w *worker) send(session *logical.Session, pieces []piece, size int64) {
	defer w.device.Stopwatch.Add(backend.Uploading, time.Now())
	err := session.Workspace.Upload(size, func(data []byte, staging device.Range, copies *device.Commands) {
		stage(pieces, data)
		for _, p := range pieces {
			copies.Copy(p.build.at.Slice(p.span.Offset, p.span.Length), staging.Slice(p.staged, p.span.Length))
		}
	})
	for _, p := range pieces {
		p.build.err = cmp.Or(p.build.err, p.err, asDeviceError(err))
	}
	if err == nil {
		w.uploadedBytes.Add(size)
	}
}

// stage fills data on all cores: one would fill a fifth of what the bus can carry.
func stage(pieces []piece, data []byte) {
	parallel.For(len(pieces), func(i int) {
		p := &pieces[i]
		content, to := &p.build.content, data[p.staged:][:p.span.Length]
		descriptors := content.Descriptors[min(p.span.Offset, int64(len(content.Descriptors))):]
		mem.Stream(to, descriptors[:min(len(descriptors), len(to))])
		p.err = gather(to, p.build.unit.task.Source, copiesInto(content.Copies, p.span))
	})
}

func gather(to []byte, file *source.Source, copies []source.Copy) error {
	if !file.InMemory() {
		return file.Gather(to, copies)
	}
	for _, c := range copies {
		from, err := file.View(c.From, nil)
		if err != nil {
			return err
		}
		mem.Stream(to[c.To:], from)
	}
	return nil
}

// copiesInto cuts copies, whose destinations ascend, to a span, and makes them count from its start.
func copiesInto(copies []source.Copy, span source.Range) (cut []source.Copy) {
	first, _ := slices.BinarySearchFunc(copies, span.Offset+1, func(c source.Copy, end int64) int { return cmp.Compare(c.To+c.From.Length, end) })
	for _, c := range copies[first:] {
		start, end := max(c.To, span.Offset), min(c.To+c.From.Length, span.End())
		if start >= span.End() {
			break
		}
		cut = append(cut, source.Copy{From: source.Range{Offset: c.From.Offset + start - c.To, Length: end - start}, To: start - span.Offset})
	}
	return cut
}
