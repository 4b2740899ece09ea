package backend

import (
	"context"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/scan"
)

// Absent stands in for the GPU in a program that has no way to reach one.
type Absent struct{}

// ErrAbsent is the failure of all its work.
var ErrAbsent = fault.New(fault.GPUNoDevice,
	"this program was built without cgo, and so cannot use a GPU; use backend=auto or backend=cpu, or build it with CGO_ENABLED=1")

func (Absent) Run(_ context.Context, tasks []Task) []Result { return Failures(len(tasks), ErrAbsent) }

func (Absent) ScanAll(_ context.Context, scans []*scan.Scan) []Result {
	return Failures(len(scans), ErrAbsent)
}

func (Absent) MaxBins() int                { return scan.MaxBins }
func (Absent) Devices() []Device           { return nil }
func (Absent) Forget(func(id string) bool) {}
func (Absent) Close()                      {}
