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
	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/storage/blob"
)

const (
	// Uploads that find so many commits in progress share the next one.
	commitsAtOnce = 4
	mostPerCommit = 64
	commitLimit   = time.Minute
	filesAtOnce   = 32
)

// A write is files to keep, with the rows that name them.
type write struct {
	wanted context.Context
	files  map[string]*blob.Staged // by key
	queue  func(*pgx.Batch)        // may be called again, after a rollback
	done   chan error
}

// commitLine holds the uploads of single files that wait for a commit.
type commitLine struct {
	mu         sync.Mutex
	waiting    []write
	committing int
}

// withUploads publishes the blobs and commits the rows that queue adds, while no deletion of the images runs.
func (s *Store) withUploads(ctx context.Context, uploads []Upload, queue func(*pgx.Batch)) error {
	w := write{wanted: ctx, files: map[string]*blob.Staged{}, queue: queue, done: make(chan error, 1)}
	for _, upload := range uploads {
		w.files[imageKey(upload.File.Digest)] = upload.File
	}
	err := together(w.files, (*blob.Staged).Send)
	switch {
	case err != nil:
		return err // What was sent may be another upload's too, and is left to SweepOrphans.
	case ctx.Err() != nil:
		err = ctx.Err()
	case len(w.files) > 1:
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
	s.line.mu.Lock()
	defer s.line.mu.Unlock()
	if s.line.waiting = append(s.line.waiting, w); s.line.committing < commitsAtOnce {
		s.line.committing++
		go func() {
			for group := s.line.next(); len(group) > 0; group = s.line.next() {
				s.commitGroup(group)
			}
		}()
	}
}

// next takes a group off the line. An empty one ends the caller's turn.
func (l *commitLine) next() []write {
	l.mu.Lock()
	defer l.mu.Unlock()
	group := slices.Clone(l.waiting[:min(len(l.waiting), mostPerCommit)])
	if l.waiting = slices.Delete(l.waiting, 0, len(group)); len(group) == 0 {
		l.committing--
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
	var wanting atomic.Int64
	wanting.Store(int64(len(group)))
	for _, w := range group {
		defer context.AfterFunc(w.wanted, func() {
			if wanting.Add(-1) == 0 {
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
		if err := together(files, (*blob.Staged).Publish); err != nil {
			return err
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
}

// together waits on storage for many files at once, which lets a file system share one flush among them.
func together(byKey map[string]*blob.Staged, step func(file *blob.Staged, key string) error) error {
	var group errgroup.Group
	group.SetLimit(filesAtOnce)
	for key, file := range byKey {
		group.Go(func() error { return step(file, key) })
	}
	return group.Wait()
}
