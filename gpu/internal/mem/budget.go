// Package mem shares one device's memory between its uses, and keeps buffers for reuse:
// making one takes milliseconds.
package mem

import (
	"fmt"
	"sync/atomic"
)

// Shares divides a device's budget. The workspace and the heap together never exceed it.
type Shares struct {
	Budget int64
	Arena  int64 // the most that one batch's planes may take
	Tables int64 // the same for its tasks, and again for its results
	Heap   int64 // prepared executions and resident arrays
	Slab   int64 // the heap grows by this much, which is also the largest allocation
	Cache  int64 // the part of the heap that idle prepared executions may keep
}

const (
	largestTables = 64 << 20
	largestSlab   = 1 << 30
	reserved      = 16 << 10 // for the kernels' lookup tables
)

// Divide returns the shares of budget on a device that binds at most maxBinding bytes.
func Divide(budget, maxBinding int64) Shares {
	s := Shares{Budget: budget}
	s.Arena = alignDown(min(budget/2, maxBinding))
	s.Tables = alignDown(min(budget/32, largestTables))
	rest := max(budget-s.Arena-2*s.Tables-reserved, 0)
	s.Slab = alignDown(min(rest/4, maxBinding, largestSlab))
	if s.Slab > 0 {
		s.Heap = rest / s.Slab * s.Slab
	}
	s.Cache = s.Heap / 4 * 3
	return s
}

// Alignment is that of every allocation, so that each can be bound by itself.
const Alignment = 256

// Align rounds size up to a multiple of Alignment.
func Align(size int64) int64 { return alignDown(size + Alignment - 1) }

func alignDown(size int64) int64 { return size &^ (Alignment - 1) }

// ExceededError reports work that cannot fit its share, however empty the device is.
type ExceededError struct {
	What              string
	Needed, Available int64
}

func (e *ExceededError) Error() string {
	return fmt.Sprintf("it needs %d bytes for %s, and there are %d", e.Needed, e.What, e.Available)
}

// Meter counts the bytes of the buffers that one use holds.
type Meter struct{ atomic.Int64 }
