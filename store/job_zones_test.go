package store_test

import (
	"runtime"
	"testing"

	"github.com/subband-dev/subband/internal/query/zone"
	"github.com/subband-dev/subband/store"
)

func TestAJobsZonesAreSharedWhileTheyAreInUse(t *testing.T) {
	const text = "[[0,0,2,2]]"
	h := open(t)
	var request store.Request
	request.Kind, request.Options.Zones = "stats", zone.NewText([]byte(text))
	job, err := h.CreateJob(t.Context(), request)
	h.must(err)
	if zones, err := h.Zones(t.Context(), job.ID); err != nil || zones != request.Options.Zones {
		t.Errorf("the zones that were submitted are read again: %v", err)
	}
	request.Options.Zones = nil
	runtime.GC()
	first, err := h.Zones(t.Context(), job.ID)
	h.must(err)
	if second, err := h.Zones(t.Context(), job.ID); err != nil || second != first || string(first.Bytes()) != text {
		t.Errorf("two readers get %p and %p, with %s: %v", first, second, first.Bytes(), err)
	}
}
