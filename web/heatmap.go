package web

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/a-h/templ"

	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/options"
)

// A heatMap is one statistic of one band, in each cell of a grid.
type heatMap struct {
	answer
	band      string
	statistic statistic
	cells     []cell
	low, high analysis.Number
}

type cell struct {
	region []int
	value  analysis.Number
}

func (s *Site) loadHeatMap(r *http.Request) (templ.Component, error) {
	q, err := s.readForm(r)
	if err != nil {
		return nil, err
	}
	cells, cellsErr := q.choice("across", "32", "8", "16", "64")
	key, keyErr := q.choice("statistic", "mean", "std", "min", "max")
	if err := cmp.Or(cellsErr, keyErr); err != nil {
		return nil, err
	}
	q = q.quick()
	across, _ := strconv.Atoi(cells) // Each choice is a number.
	side := max((max(q.region.Dx(), q.region.Dy())+across-1)/across, int(math.Ceil(q.scale)))
	q = q.with("grid", commaList(side, side))
	if !q.options.Has("expression") {
		if q, err = q.ofBand(cmp.Or(q.address.Get("band"), q.bandKey(q.shown[0].Number))); err != nil {
			return nil, err
		}
	}
	h := heatMap{}
	if h.answer, err = s.ask(r, q); err != nil {
		return nil, err
	}
	all := statisticsOf(h.Bands[0])
	h.band, h.statistic = h.Bands[0].Name, all[slices.IndexFunc(all, func(s statistic) bool { return s.key == key })]
	for _, zone := range h.Zones {
		h.add(cell{zone.Region, find(statisticsOf(zone.Bands[0]), h.statistic.key)})
	}
	return heatMapPart(h), nil
}

// ofBand returns a form that counts one band. The no-data value is in the units of those in view, so this one must share them.
func (q imageForm) ofBand(key string) (imageForm, error) {
	for number := 1; number <= q.info.Bands; number++ {
		if q.bandKey(number) == key {
			q = q.with("bands", key)
			return q, q.setNodata([]int{q.shown[0].Number, number})
		}
	}
	return q, invalid("the image has no band %s", options.Quote(key))
}

func (h *heatMap) add(c cell) {
	h.cells = append(h.cells, c)
	if v := c.value.Float64(); !math.IsNaN(v) && !math.IsInf(v, 0) {
		if h.low == "" || v < h.low.Float64() {
			h.low = c.value
		}
		if h.high == "" || v > h.high.Float64() {
			h.high = c.value
		}
	}
}

func (h heatMap) fill(c cell) string {
	if c.value == "" || h.low == "" {
		return "transparent"
	}
	low, high := h.low.Float64(), h.high.Float64()
	return heat((c.value.Float64() - low) / cmp.Or(high-low, 1))
}

// heat runs from dark violet through teal to yellow as t goes from 0 to 1. Lightness rises evenly, so it needs no colour vision.
func heat(t float64) string {
	t = min(max(t, 0), 1)
	return fmt.Sprintf("oklch(%.3f %.3f %.0f)", 0.28+0.64*t, 0.1+0.07*t*t, 300-195*t)
}
