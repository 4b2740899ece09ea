package analysis

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/query/zone"
)

// Statistics is the result of a query, ready for JSON.
type Statistics struct {
	// Bands covers the region. With zones, it covers the pixels that are in any zone, each once.
	Bands   []Band   `json:"bands,omitempty"`
	Zones   []Zone   `json:"zones,omitempty"`
	Applied *Applied `json:"applied,omitempty"` // nil if no option was
}

// Zone holds the statistics of a cell of the grid, or of an entry of the zones.
type Zone struct {
	Index      int             `json:"index"`
	ID         string          `json:"id,omitempty"`         // a GeoJSON feature's
	Name       string          `json:"name,omitempty"`       // from a GeoJSON feature's properties
	Properties json.RawMessage `json:"properties,omitempty"` // all of them, as they were written
	Region     []int           `json:"region,omitempty"`     // x, y, width and height of a cell or rectangle, cropped
	Bands      []Band          `json:"bands"`
	Outline    *zone.Shape     `json:"-"` // in full-resolution pixels, if the options ask for it
}

// Applied echoes the options, with defaults and the file's own scale and offset filled in. It leaves out the zones.
type Applied struct {
	Options
	LeftOut
	Unit   string                    `json:"unit,omitempty"` // of the values with rescale=true, if the file names it
	Images map[string]AppliedReading `json:"images,omitempty"`
}

// AppliedReading tells how one of several images was read.
type AppliedReading struct {
	Reading
	LeftOut
	Rescales []plan.Linear `json:"rescales,omitempty"` // by the file's band, in place of one scale and offset
	Unit     string        `json:"unit,omitempty"`
}

// Band holds the statistics of one band or expression. What is undefined, as with nothing to count, is null.
type Band struct {
	Name         string  `json:"name"`
	Count        int64   `json:"count"`
	Sum          Number  `json:"sum"`
	Mean         Number  `json:"mean"`
	Min          Number  `json:"min"`
	Max          Number  `json:"max"`
	Var          Number  `json:"var"`
	Std          Number  `json:"std"`
	SumExact     *string `json:"sum_exact"` // of whole numbers only; for readers that turn every number into a double
	MaskedPixels int64   `json:"masked_pixels"`
	ValidPercent Number  `json:"valid_percent"`

	PositiveInfinities int64 `json:"positive_infinities,omitempty"`
	NegativeInfinities int64 `json:"negative_infinities,omitempty"`

	Histogram   *Histogram   `json:"histogram,omitempty"`
	Percentiles []Percentile `json:"-"` // ascending; in JSON each is a field of the band, under its Name
}

// Histogram is [counts, edges] in JSON, or for a categorical one [counts, values].
type Histogram struct {
	Counts []int64
	Marks  []Number // the edges or the values
}

// Percentile is the value at P percent.
type Percentile struct {
	P     float64
	Value Number
}

const percentilePrefix = "percentile_"

// Name is the percentile's key in JSON, such as percentile_2 or percentile_99.9.
func (p Percentile) Name() string { return percentilePrefix + string(Float(p.P)) }

// fixedFields is a Band without its methods.
type fixedFields Band

// MarshalJSON implements json.Marshaler.
func (b Band) MarshalJSON() ([]byte, error) {
	data, err := json.Marshal(fixedFields(b))
	if err != nil {
		return nil, err
	}
	data = data[:len(data)-1]
	for _, p := range b.Percentiles {
		data = p.Value.appendJSON(append(strconv.AppendQuote(append(data, ','), p.Name()), ':'))
	}
	return append(data, '}'), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Band) UnmarshalJSON(data []byte) error {
	*b = Band{}
	var fields map[string]json.RawMessage
	if err := cmp.Or(json.Unmarshal(data, (*fixedFields)(b)), json.Unmarshal(data, &fields)); err != nil {
		return err
	}
	for key, value := range fields {
		if percent, ok := strings.CutPrefix(key, percentilePrefix); ok {
			p := Percentile{P: Number(percent).Float64()}
			if err := p.Value.UnmarshalJSON(value); err != nil {
				return err
			}
			b.Percentiles = append(b.Percentiles, p)
		}
	}
	slices.SortFunc(b.Percentiles, func(a, b Percentile) int { return cmp.Compare(a.P, b.P) })
	return nil
}

// MarshalJSON implements json.Marshaler.
func (h Histogram) MarshalJSON() ([]byte, error) {
	data := []byte("[[")
	for i, count := range h.Counts {
		if i > 0 {
			data = append(data, ',')
		}
		data = strconv.AppendInt(data, count, 10)
	}
	data = append(data, "],["...)
	for i, mark := range h.Marks {
		if i > 0 {
			data = append(data, ',')
		}
		data = mark.appendJSON(data)
	}
	return append(data, "]]"...), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (h *Histogram) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[2]any{&h.Counts, &h.Marks})
}
