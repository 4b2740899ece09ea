// Package ask turns options and an input into a result. The server and the command line both go through it,
// and it knows neither HTTP nor Postgres.
package ask

import (
	"cmp"
	"context"
	"io"
	"iter"

	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/options"
)

// Config holds a Service's settings.
type Config struct {
	Backend engine.Backend // of tasks that name none
	Memory  *memory.Pools
	// Batches is how many batches of one call of Each run at once. 0 means 1.
	Batches int
	// TempFolder takes the outputs that are too large for memory. If it is empty, the system's does.
	TempFolder string
}

// Service is safe for concurrent use.
type Service struct {
	engine *engine.Engine
	config Config
}

// New returns a Service that works on e.
func New(e *engine.Engine, config Config) *Service {
	return &Service{engine: e, config: config}
}

// BackendOf is the backend that options ask for, or else the service's default.
func (s *Service) BackendOf(o options.Set) engine.Backend {
	return cmp.Or(engine.Backend(o.Backend), s.config.Backend)
}

// One answers a task and, unless it has failed, calls deliver while the task's Output is valid.
func (s *Service) One(ctx context.Context, kind *Kind, t *Task, deliver func() error) error {
	if t.Err != nil {
		return t.Err
	}
	batch := []*Task{t}
	var release func()
	err := s.inRounds(ctx, kind, batch, func([]*Task) (err error) {
		release, err = s.claim(ctx, batch, onePatience)
		return err
	})
	if err != nil {
		return err
	}
	defer release()
	kind.run(s, ctx, batch)
	if err := cmp.Or(ctx.Err(), t.Err); err != nil {
		return err
	}
	if output := t.Output; output != nil && t.rowBytes == 0 {
		t.Output = func(w io.Writer) error {
			t.releaseResults() // A client may read for as long as it likes, and only the pixels are needed for that.
			return output(w)
		}
	}
	return deliver()
}

// Each answers any number of tasks in bounded memory, and delivers them in order, a batch at a time.
// A task fails alone. Each ends early only with ctx, or when deliver fails.
func (s *Service) Each(ctx context.Context, kind *Kind, tasks iter.Seq[*Task], deliver func(batch []*Task) error) error {
	return s.runBatches(ctx, kind, s.batchesBy(ctx, kind, tasks, (*Task).shareOfGroup, s.shareOfBatch), deliver)
}

func (s *Service) runBatches(caller context.Context, kind *Kind, batches iter.Seq[[]*Task], deliver func(batch []*Task) error) error {
	ctx, stop := context.WithCancelCause(caller)
	defer stop(nil)
	var running errgroup.Group
	running.SetLimit(max(s.config.Batches, 1))
	delivered := make(chan struct{})
	close(delivered)
	for batch := range batches {
		// Memory is claimed in order, so a batch never waits for one that is to be delivered after it.
		release, err := s.claim(ctx, batch, eachPatience)
		if err != nil {
			stop(err)
			break
		}
		turn, done := delivered, make(chan struct{})
		delivered = done
		running.Go(func() error {
			defer close(done)
			defer release()
			err := parallel.Guard(func() error {
				kind.run(s, ctx, batch)
				if <-turn; ctx.Err() != nil {
					return nil
				}
				return deliver(batch)
			})
			if err != nil {
				stop(err)
			}
			return nil
		})
	}
	_ = running.Wait() // A batch's error is the context's cause.
	// The batches may have seen the caller's context end before ours does.
	return cmp.Or(context.Cause(ctx), context.Cause(caller))
}
