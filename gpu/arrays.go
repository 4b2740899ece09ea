package gpu

import (
	"cmp"
	"errors"

	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/shard"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/storage/source"
)

const defaultSpill = 1 << 30

// newSlots comes after the workers, so that prepared executions are evicted before arrays.
func newSlots(workers []*worker, spillBytes int64) *shard.Manager {
	devices := make([]*logical.Device, len(workers))
	for i, w := range workers {
		devices[i] = w.device
	}
	return shard.New(devices, cmp.Or(spillBytes, defaultSpill))
}

// slotOf names the slot of an image that is an array. It spans the file, so all bands and selections share it.
func slotOf(image *scan.Operand) shard.Array {
	return shard.Array{ID: image.ID, Source: image.Source, Data: source.Range{Length: image.Source.Size()}}
}

// asLoanError is asDeviceError for an error from Borrow, which may be the file's.
func asLoanError(err error) error {
	if _, unreadable := errors.AsType[*shard.SourceError](err); unreadable {
		return err
	}
	return asDeviceError(err)
}
