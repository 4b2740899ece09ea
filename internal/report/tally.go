package report

import (
	"cmp"
	"encoding/json"
	"math"
	"math/big"
	"slices"

	"github.com/subband-dev/subband/internal/stats"
)

// Tally holds exact moments by band name, so that results can be pooled without loss. Its JSON form is stored.
type Tally map[string]stats.Moments

// Merge adds the pixels of other.
func (t Tally) Merge(other Tally) {
	for name, more := range other {
		m := t[name]
		m.Merge(more)
		t[name] = m
	}
}

// Bands gives the statistics of each band, b2 before b10.
func (t Tally) Bands() []Band {
	bands := make([]Band, 0, len(t))
	for name, m := range t {
		bands = append(bands, NewBand(name, m))
	}
	slices.SortFunc(bands, func(a, b Band) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })
	return bands
}

type storedMoments struct {
	Count   int64    `json:"count"`
	Min     int64    `json:"min"`
	Max     int64    `json:"max"`
	Sum     *big.Int `json:"sum"`
	Squares *big.Int `json:"squares"`
}

// MarshalJSON writes plain integers, whatever width the moments have in memory.
func (t Tally) MarshalJSON() ([]byte, error) {
	stored := make(map[string]storedMoments, len(t))
	for name, m := range t {
		stored[name] = storedMoments{m.Count, m.Min, m.Max, m.Sum.Big(), m.Squares.Big()}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Tally) UnmarshalJSON(data []byte) error {
	var stored map[string]storedMoments
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*t = make(Tally, len(stored))
	for name, m := range stored {
		(*t)[name] = stats.Moments{Count: m.Count, Min: m.Min, Max: m.Max, Sum: stats.WideOfBig(m.Sum), Squares: stats.WideOfBig(m.Squares)}
	}
	return nil
}

// Band holds a band's statistics. With nothing to count, those that are undefined are nil.
type Band struct {
	Name         string      `json:"name"`
	Count        int64       `json:"count"`
	Sum          json.Number `json:"sum"`
	Mean         *float64    `json:"mean"`
	Min          *int64      `json:"min"`
	Max          *int64      `json:"max"`
	Var          *float64    `json:"var"`
	Std          *float64    `json:"std"`
	SumExact     string      `json:"sum_exact"` // for readers that turn every number into a double
	MaskedPixels int64       `json:"masked_pixels"`
	ValidPercent *float64    `json:"valid_percent"`
}

// NewBand derives the statistics of a band with no pixel masked.
func NewBand(name string, m stats.Moments) Band {
	sum := m.Sum.Big().String()
	b := Band{Name: name, Count: m.Count, Sum: json.Number(sum), SumExact: sum}
	if m.Count > 0 {
		variance := m.Variance()
		b.Mean, b.Var, b.Std = new(m.Mean()), &variance, new(math.Sqrt(variance))
		b.Min, b.Max, b.ValidPercent = &m.Min, &m.Max, new(100.0)
	}
	return b
}
