package parallel

import (
	"slices"
	"strings"
	"testing"
)

func TestSpansVisitEachIndexOnce(t *testing.T) {
	for _, n := range []int{0, 1, 7, 8, 9, 1000} {
		visits := make([]int, n)
		Spans(n, 8, func(first, end int) {
			for i := first; i < end; i++ {
				visits[i]++
			}
		})
		if !slices.Equal(visits, slices.Repeat([]int{1}, n)) {
			t.Errorf("%d indexes were visited %v times", n, visits)
		}
	}
}

func TestAPanicOnAnyCoreReachesTheCallersGuard(t *testing.T) {
	err := Guard(func() error {
		For(64, func(int) { panic("a bug") })
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "a bug") {
		t.Errorf("got %v", err)
	}
}
