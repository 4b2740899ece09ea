package shard

import (
	"context"
	"errors"
	"fmt"

	"github.com/subband-dev/subband/gpu/internal/shift"
)

// Clone copies an array into another of its length and without a source, which is made if need be.
// Each shard is copied on the device that holds it.
func (m *Manager) Clone(ctx context.Context, target, origin Array) error {
	return m.copyShifted(ctx, target, origin, 0, nil)
}

// Shift is Clone with every element moved by one place: later for a step of 1, and earlier for -1. The
// place that is left empty gets fill, whose length of 1, 2, 4 or 8 bytes is also the elements'.
func (m *Manager) Shift(ctx context.Context, target, origin Array, step int, fill []byte) error {
	size := int64(len(fill))
	switch {
	case step != 1 && step != -1:
		return fmt.Errorf("a shift is by 1 or -1, not by %d", step)
	case size == 0 || 8%size != 0 || origin.Data.Length%size != 0:
		return fmt.Errorf("an array of %d bytes cannot be shifted in elements of %d", origin.Data.Length, size)
	}
	return m.copyShifted(ctx, target, origin, step, fill)
}

func (m *Manager) copyShifted(ctx context.Context, target, origin Array, step int, fill []byte) error {
	length, size := origin.Data.Length, int64(len(fill))
	switch {
	case target.key() == origin.key():
		return errors.New("an array cannot be copied onto itself")
	case target.Data.Length != length:
		return fmt.Errorf("an array of %d bytes cannot be copied onto one of %d", length, target.Data.Length)
	}
	return m.writing(ctx, target, &origin, func(to, from *slot) error {
		return m.eachShard(span{0, length}, func(index int64, part span) error {
			// The element that crosses the shard's border may be on another device, so it comes by way of the host.
			carry, at := append([]byte(nil), fill...), index*m.shardBytes-size
			if step < 0 {
				at = index*m.shardBytes + part.end
			}
			if at >= 0 && at < length {
				if err := m.read(ctx, from, origin, span{at, at + size}, carry); err != nil {
					return err
				}
			}
			return m.withShards(ctx, func(r []*replica) error {
				if err := m.fill(r[0], origin, part.inWords()); err != nil {
					return err
				}
				if err := shift.Run(r[1].session, r[1].at, r[0].at, part.size(), step, carry); err != nil {
					return err
				}
				m.changed(r[1])
				return nil
			}, place{from, index}, place{to, index})
		})
	})
}
