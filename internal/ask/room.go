package ask

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/raster"
)

// room holds pixels from their decoding until they have been written: in memory, or else on disk.
// So no output waits for another to be read, and none is too large for memory.
type room struct {
	allocate raster.Allocator
	close    func()
	lease    *memory.Lease // nil on disk
}

func (s *Service) claimRoom(ctx context.Context, bytes int64, patience time.Duration) (*room, error) {
	if pool := s.config.Memory.Pixels; pool.TryClaim(ctx, bytes, patience) {
		lease := pool.Lease(bytes)
		return &room{allocate: lease.Allocate, close: lease.Close, lease: lease}, nil
	}
	spill, err := memory.NewSpill(s.config.TempFolder, bytes)
	if patience > 0 && fault.CodeOf(err) == fault.QueueFull { // A batch waits, since the room may be that of the one before.
		select {
		case <-time.After(patience):
			return s.claimRoom(ctx, bytes, patience)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("making room on disk for %d bytes of pixels: %w", bytes, err)
	}
	return &room{allocate: spill.Allocate, close: spill.Close}, nil
}

// send has write give w the room's pixels. An HTTP/2 stream that is reset may still read them after its Write has failed.
func (r *room) send(w io.Writer, write func(io.Writer) error) error {
	if r.lease == nil {
		return write(memory.Copying(w))
	}
	err := write(w)
	if err != nil {
		r.lease.Abandon()
	}
	return err
}
