package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/subband-dev/subband/internal/storage/blob"
)

const (
	// Uploads that find so many commits in progress share the next one.
	commitsAtOnce = 4
	mostPerCommit = 64
	commitLimit   = time.Minute
)

// A write is files to keep, with the rows that name them.
type write struct {
	ctx   context.Context         // the uploader's
	files map[string]*blob.Staged // by key
	queue func(*pgx.Batch)        // may be called again, after a rollback
	done  chan error
}

// commitQueue holds the uploads of single files that wait for a commit.
type commitQueue struct {
	mu         sync.Mutex
	waiting    []write
	committing int
}

// withUploads publishes the blobs and commits the rows that queue adds, while no deletion of the images runs.
func (s *Store) withUploads(ctx context.Context, uploads []Upload, queue func(*pgx.Batch)) error {
	w := write{ctx: ctx, files: map[string]*blob.Staged{}, queue: queue, done: make(chan error, 1)}
	for _, upload := range uploads {
		if upload.File != nil {
			w.files[imageKey(upload.File.Digest)] = upload.File
		}
	}
	err := s.blobs.Send(w.files)
	switch {
	case err != nil:
		return err // What was sent may be another upload's too, and is left to SweepOrphans.
	case ctx.Err() != nil:
		err = ctx.Err()
	case len(w.files) != 1:
		err = s.commit(ctx, []write{w})
	default:
		s.join(w)
		err = <-w.done
	}
	if err != nil {
		return errors.Join(err, s.removeUnnamed(ctx, w.files))
	}
	return nil
}

func (s *Store) removeUnnamed(ctx context.Context, files map[string]*blob.Staged) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	for _, file := range files {
		if err := s.removeImageBlob(ctx, file.Digest); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) join(w write) {
	s.commits.mu.Lock()
	defer s.commits.mu.Unlock()
	if s.commits.waiting = append(s.commits.waiting, w); s.commits.committing < commitsAtOnce {
		s.commits.committing++
		go func() {
			for group := s.commits.next(); len(group) > 0; group = s.commits.next() {
				s.commitGroup(group)
			}
		}()
	}
}

// next takes a group off the queue. After an empty one, the caller must stop committing.
func (q *commitQueue) next() []write {
	q.mu.Lock()
	defer q.mu.Unlock()
	group := slices.Clone(q.waiting[:min(len(q.waiting), mostPerCommit)])
	if q.waiting = slices.Delete(q.waiting, 0, len(group)); len(group) == 0 {
		q.committing--
	}
	return group
}

func (s *Store) commitGroup(group []write) {
	// Taking rows in one order keeps two groups from deadlock.
	key := func(w write) string { return slices.Collect(maps.Keys(w.files))[0] }
	slices.SortStableFunc(group, func(a, b write) int { return strings.Compare(key(a), key(b)) })
	ctx, cancel := context.WithTimeout(context.Background(), commitLimit)
	defer cancel()
	// Each member waits for the end, since its file is in use. So the commit ends when all have given up.
	var waiting atomic.Int64
	waiting.Store(int64(len(group)))
	for _, w := range group {
		defer context.AfterFunc(w.ctx, func() {
			if waiting.Add(-1) == 0 {
				cancel()
			}
		})()
	}
	err := s.commit(ctx, group)
	// After an ERROR nothing was committed, and the fault may be one member's alone.
	refusal, _ := errors.AsType[*pgconn.PgError](err)
	for _, w := range group {
		if len(group) > 1 && refusal != nil && refusal.SeverityUnlocalized == "ERROR" {
			w.done <- s.commit(ctx, []write{w})
		} else {
			w.done <- err
		}
	}
}

func (s *Store) commit(ctx context.Context, group []write) error {
	files := map[string]*blob.Staged{}
	var batch pgx.Batch
	for _, w := range group {
		maps.Copy(files, w.files)
		w.queue(&batch)
	}
	var ids []string
	for _, file := range files {
		ids = append(ids, file.Digest)
	}
	slices.Sort(ids)
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockAllShared, ids); err != nil {
			return err
		}
		if err := s.blobs.Publish(files); err != nil {
			return err
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
}
