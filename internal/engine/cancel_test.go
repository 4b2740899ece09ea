package engine_test

import (
	"bytes"
	"context"
	"sync/atomic"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// interrupted fails one read of coded bytes, as a read does that another request began and then left.
type interrupted struct {
	*bytes.Reader
	failed atomic.Bool
}

func (r *interrupted) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) > 1024 && !r.failed.Swap(true) {
		return 0, context.Canceled
	}
	return r.Reader.ReadAt(p, offset)
}

func TestAnotherRequestsCancellationFailsNoWork(t *testing.T) {
	data := fixture.Read(t, fixture.HTLossless)
	file := &interrupted{Reader: bytes.NewReader(data)}
	result := onCPU(t).runAll(engine.Request{Input: engine.Input{Source: source.FromReaderAt(file, int64(len(data)))}})[0]
	if result.Err != nil || !file.failed.Load() {
		t.Errorf("the work gave %v, and met the failure: %t", result.Err, file.failed.Load())
	}
}
