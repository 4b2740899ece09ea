package shard

import (
	"cmp"
	"sync"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/storage/source"
)

// SourceError is a failure to read an array's Source, which says nothing about the device.
type SourceError struct{ error }

func (e *SourceError) Unwrap() error { return e.error }

const (
	// One staging buffer is filled while the device reads the other.
	transfersAtOnce = 2
	// One goroutine copies this much at a time. Alone, it would fill a fifth of what the bus can carry.
	pieceBytes = 1 << 20
)

// overlap makes n transfers, and returns an error of one that failed.
func overlap(n int, transfer func(i int) error) error {
	if n == 0 {
		return nil
	}
	var errs [transfersAtOnce]error
	var lanes sync.WaitGroup
	for lane := range min(n, transfersAtOnce) {
		lanes.Go(func() {
			for i := lane; i < n && errs[lane] == nil; i += transfersAtOnce {
				errs[lane] = parallel.Guard(func() error { return transfer(i) })
			}
		})
	}
	lanes.Wait()
	return cmp.Or(errs[:]...)
}

// reader fills to with a shard's bytes from that offset on.
type reader func(to []byte, offset int64) error

func fromBytes(data []byte) reader {
	return func(to []byte, offset int64) error {
		copy(to, data[offset:])
		return nil
	}
}

func fromFile(a Array, origin int64) reader {
	return func(to []byte, offset int64) error {
		from := source.Range{Offset: a.Data.Offset + origin + offset}
		from.Length = min(int64(len(to)), a.Data.End()-from.Offset)
		clear(to[from.Length:])
		if err := a.Source.Gather(to, []source.Copy{{From: from}}); err != nil {
			return &SourceError{err}
		}
		return nil
	}
}

// fill makes a part of a pinned replica valid.
func (m *Manager) fill(r *replica, a Array, part span) error {
	r.filling.Lock()
	defer r.filling.Unlock()
	sh := r.shard
	m.mu.Lock()
	missing, host := r.valid.missing(part), sh.host
	if sh.place != nil {
		m.spilled.MoveToBack(sh.place)
	}
	m.mu.Unlock()

	var err error
	switch {
	case len(missing) == 0:
		return nil
	case host != nil:
		err = m.send(r, missing, fromBytes(host))
	default:
		err = m.send(r, missing, fromFile(a, sh.index*m.shardBytes))
	}
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	r.valid = r.valid.with(part)
	if host != nil {
		r.residency.usage.Reloads++
	}
	return nil
}

// send queues the upload of some parts of a pinned replica, which are whole words.
func (m *Manager) send(r *replica, parts spans, read reader) error {
	defer r.session.Owner.Stopwatch.Add(backend.Uploading, time.Now())
	var readErr error
	err := r.session.Workspace.Upload(parts.size(), func(data []byte, staging device.Range, copies *device.Commands) {
		for _, part := range parts {
			if readErr = inPieces(data[:part.size()], part.start, read); readErr != nil {
				return
			}
			copies.Copy(r.slice(part), staging.Slice(0, part.size()))
			data, staging.Offset = data[part.size():], staging.Offset+part.size()
		}
	})
	if err = cmp.Or(readErr, err); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	r.residency.usage.UploadedBytes += parts.size()
	return nil
}

// download reads all of a pinned replica.
func download(r *replica) ([]byte, error) {
	to := make([]byte, r.shard.size)
	return to, r.session.Workspace.Download(r.slice(r.shard.whole()), func(data []byte) error { return inPieces(to, 0, fromBytes(data)) })
}

func inPieces(to []byte, offset int64, read reader) error {
	errs := make([]error, (len(to)+pieceBytes-1)/pieceBytes)
	parallel.For(len(errs), func(i int) {
		start := i * pieceBytes
		errs[i] = parallel.Guard(func() error { return read(to[start:min(start+pieceBytes, len(to))], offset+int64(start)) })
	})
	return cmp.Or(errs...)
}
