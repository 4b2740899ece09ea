package ask

import (
	"bytes"
	"testing"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/leaks"
)

func TestMain(m *testing.M) { leaks.Main(m, func() {}) }

// newService works on the CPU, within the budget of a machine with so much memory.
func newService(t *testing.T, total int64) *Service {
	var budget memory.Budget
	budget.Divide(total)
	pools := memory.NewPools(budget)
	e := engine.New(engine.Config{HostCacheBytes: budget.Caches, WorkingBytes: budget.Working, Limits: container.Limits{ClaimIndex: pools.ClaimIndex}})
	t.Cleanup(e.Close)
	return New(e, Config{Backend: engine.CPU, Memory: pools, TempFolder: t.TempDir()})
}

func newTask(t *testing.T, kind *Kind, data []byte, query string) *Task {
	t.Helper()
	o, err := options.FromQuery(query, kind.Scope)
	if err != nil {
		t.Fatal(err)
	}
	return &Task{Options: o, Inputs: []engine.Input{{Source: source.FromBytes(data)}}}
}

// answer gives a task's result, and its output if it has one.
func answer(t *testing.T, s *Service, kind *Kind, data []byte, query string) (*report.Result, []byte, error) {
	t.Helper()
	task := newTask(t, kind, data, query)
	var output bytes.Buffer
	err := s.One(t.Context(), kind, task, func() error {
		if task.Output == nil {
			return nil
		}
		return task.Output(&output)
	})
	return task.Result, output.Bytes(), err
}

func mustAnswer(t *testing.T, s *Service, kind *Kind, data []byte, query string) (*report.Result, []byte) {
	t.Helper()
	result, output, err := answer(t, s, kind, data, query)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return result, output
}
