package analysis

import (
	"encoding/json"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/moments"
)

// BenchmarkPlainItem is what a job does with the moments of each RGB item.
func BenchmarkPlainItem(b *testing.B) {
	selection := &plan.Selection{Bands: []plan.Band{{Name: "b1"}, {Name: "b2"}, {Name: "b3"}}}
	m := moments.Moments{Count: 65536, Max: 255, Sum: moments.WideOf(8_123_457), Squares: moments.WideOf(1_323_456_789)}
	var total Pool
	b.ReportAllocs()
	for b.Loop() {
		aggregates := FromMoments(nil, selection, []moments.Moments{m, m, m})
		pool := aggregates.Pool()
		total.Merge(pool)
		if _, err := json.Marshal([]any{aggregates.Statistics(), pool}); err != nil {
			b.Fatal(err)
		}
	}
}
