package analysis

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/big"

	"github.com/subband-dev/subband/internal/query/scan"
)

type storedPool struct {
	Bands []storedBand `json:"bands"`
	provenance
}

// storedBand is a pool's band in JSON. Fields may be added but not changed.
type storedBand struct {
	Name   string `json:"name"`
	Axis   axis   `json:"axis"`
	Pixels int64  `json:"pixels"`

	Count              int64    `json:"count"`
	Min                scan.Key `json:"min,string"`
	Max                scan.Key `json:"max,string"`
	PositiveInfinities int64    `json:"positive_infinities,omitempty"`
	NegativeInfinities int64    `json:"negative_infinities,omitempty"`
	Sum                string   `json:"sum"` // in hexadecimal, which is exact
	Squares            string   `json:"squares"`

	Values []byte  `json:"values,omitempty"` // varints: the step from the last key, and the count
	Search *search `json:"search,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (p Pool) MarshalJSON() ([]byte, error) {
	stored := make([]storedBand, len(p.bands))
	for i, b := range p.bands {
		t := b.tally
		stored[i] = storedBand{Name: b.name, Axis: b.axis, Pixels: b.pixels, Count: t.Count, Min: t.Min, Max: t.Max,
			PositiveInfinities: t.PositiveInfinities, NegativeInfinities: t.NegativeInfinities,
			Sum: formatExact(t.Sum), Squares: formatExact(t.Squares), Values: packValues(b.values), Search: b.search}
	}
	return json.Marshal(storedPool{stored, p.items})
}

// UnmarshalJSON replaces the pool. Both null and {} are empty ones.
func (p *Pool) UnmarshalJSON(data []byte) error {
	var stored storedPool
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	p.bands, p.items = make([]population, len(stored.Bands)), stored.provenance
	for i, s := range stored.Bands {
		b := population{name: s.Name, axis: s.Axis, pixels: s.Pixels, search: s.Search, tally: scan.Tally{
			Count: s.Count, Min: s.Min, Max: s.Max, PositiveInfinities: s.PositiveInfinities, NegativeInfinities: s.NegativeInfinities}}
		var errs [3]error
		b.tally.Sum, errs[0] = parseExact(s.Sum)
		b.tally.Squares, errs[1] = parseExact(s.Squares)
		b.values, errs[2] = unpackValues(s.Values)
		if err := cmp.Or(errs[:]...); err != nil {
			return err
		}
		p.bands[i] = b
	}
	return nil
}

func formatExact(f *big.Float) string {
	if f == nil || f.Sign() == 0 {
		return "0"
	}
	return new(big.Float).SetPrec(f.MinPrec()).Set(f).Text('p', 0)
}

func parseExact(text string) (*big.Float, error) {
	f, _, err := big.ParseFloat(text, 0, uint(4*len(text)), big.ToNearestEven)
	return f, err
}

func packValues(values valueCounts) (data []byte) {
	var last scan.Key
	for i, v := range values {
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(v.key-last)), uint64(values.count(i)))
		last = v.key
	}
	return data
}

func unpackValues(data []byte) (values valueCounts, err error) {
	var key scan.Key
	for len(data) > 0 {
		step, n := binary.Uvarint(data)
		count, m := binary.Uvarint(data[max(n, 0):])
		if n <= 0 || m <= 0 {
			return nil, errors.New("a stored pool's value counts are damaged")
		}
		key += scan.Key(step)
		values, data = values.with(key, int64(count)), data[n+m:]
	}
	return values, nil
}
