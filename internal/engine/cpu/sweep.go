package cpu

import (
	"unsafe"

	"github.com/subband-dev/subband/internal/engine/plan"
)

// groupSteps is how many steps across a fused kernel takes at a time.
const (
	groupSteps = 4
	groupBytes = 4 * groupSteps
)

// sweep tells a fused kernel where a row of each subband has the values for each group of steps.
// The kernel checks no bounds: start keeps all its reads within a row, and aim slices the rows.
//
//	| edges | runStart .. runEnd: the columns follow each other | edges | end
//
// Values that a plane lacks have no effect on the level's output, so the nearest stand in for them.
type sweep struct {
	rows  [4]*int32
	ahead [4]uintptr // what to bring into the cache: the next rows, plus runOffsets

	// These count bytes. Within the run, a row's values lie runOffsets after their steps.
	runStart, runEnd, end int
	runOffsets            [4]int

	edges []edgeGroup
}

// edgeGroup is a group outside the run. Mirrored or not, its values lie within four columns.
type edgeGroup struct {
	first [4]int                  // of those columns, by subband
	order [2][2][groupSteps]int32 // the column of each step, less first: LL, LH, HL, HH
}

// canSweep reports whether each of a level's subbands has the four columns that an edgeGroup reads.
func canSweep(level *plan.Synthesis) bool {
	for o := range level.In {
		if rect := &level.In[o].Rect; rect.Dx() < groupSteps || rect.Dy() < 1 {
			return false
		}
	}
	return true
}

// start prepares for so many steps from first on.
func (s *sweep) start(level *plan.Synthesis, first, steps int) {
	groups := (steps + groupSteps - 1) / groupSteps
	from, to := 0, groups
	for o := range level.In {
		// Planes lie within their subbands, so what one has needs no mirror.
		rect := &level.In[o].Rect
		from, to = max(from, (rect.Min.X-first+groupSteps-1)/groupSteps), min(to, (rect.Max.X-first)/groupSteps)
		s.runOffsets[o] = 4 * (first - rect.Min.X)
	}
	s.runStart, s.runEnd, s.end, s.edges = from*groupBytes, to*groupBytes, groups*groupBytes, s.edges[:0]
	if from >= to {
		s.runStart, from, to = -1, groups, groups
	}
	for _, span := range [2][2]int{{0, from}, {to, groups}} {
		for group := span[0]; group < span[1]; group++ {
			s.edges = append(s.edges, newEdgeGroup(level, first+group*groupSteps))
		}
	}
}

func newEdgeGroup(level *plan.Synthesis, step int) (e edgeGroup) {
	for o := range level.In {
		rect := &level.In[o].Rect
		var columns [groupSteps]int
		first := rect.Max.X - groupSteps
		for i := range columns {
			x := mirror(2*(step+i)+o&1, level.Bounds.Min.X, level.Bounds.Max.X) >> 1
			columns[i] = min(max(x, rect.Min.X), rect.Max.X-1)
			first = min(first, columns[i])
		}
		e.first[o] = first - rect.Min.X
		for i, column := range columns {
			e.order[o&1][o>>1][i] = int32(column - first)
		}
	}
	return e
}

// aim picks the rows for a step down.
func (s *sweep) aim(arena []int32, level *plan.Synthesis, step int) {
	top, bottom := level.Bounds.Min.Y, level.Bounds.Max.Y
	ys := [2]int{mirror(2*step, top, bottom) >> 1, mirror(2*step+1, top, bottom) >> 1}
	for o := range level.In {
		plane := &level.In[o]
		width, y := plane.Rect.Dx(), max(min(ys[o>>1], plane.Rect.Max.Y-1)-plane.Rect.Min.Y, 0)
		s.rows[o] = &arena[plane.Offset+y*width:][:width][0]
		s.ahead[o] = uintptr(unsafe.Pointer(s.rows[o])) + uintptr(4*width+s.runOffsets[o])
	}
}
