package engine

import (
	"context"
	"errors"
	"testing"

	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestOnlyAJobsLargeRequestsTakeTurns(t *testing.T) {
	e, job := New(Config{}), NewJob()
	defer e.Close()
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	takeTurn := func(ctx context.Context, job *Job, side int) (func(), error) {
		return e.Prepare(Request{Input: Input{Source: source.FromBytes(fixture.Blank(side, side, 1, 5))}, Job: job})[0].takeTurn(ctx)
	}
	const large, small = 1 << 16, 256
	var releases []func()
	for range 2 {
		release, err := takeTurn(t.Context(), job, large)
		if err != nil {
			t.Fatal(err)
		}
		releases = append(releases, release)
	}
	if job.cores.TryAcquire(1) {
		t.Error("two large requests leave room for more")
	}
	if _, err := takeTurn(impatient, job, large); !errors.Is(err, context.Canceled) {
		t.Errorf("a third that is cancelled gets %v", err)
	}
	for _, other := range []struct {
		job  *Job
		side int
	}{{job, small}, {nil, large}, {NewJob(), large}} {
		if _, err := takeTurn(t.Context(), other.job, other.side); err != nil {
			t.Error(err)
		}
	}
	releases[0]()
	if _, err := takeTurn(t.Context(), job, large); err != nil {
		t.Error(err)
	}
}
