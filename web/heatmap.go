package web

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/a-h/templ"

	"github.com/subband-dev/subband/internal/query/analysis"
)

var cellsAcross = []int{8, 16, 32, 64}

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
	q, err := s.readQuestion(r)
	if err != nil {
		return nil, err
	}
	form := r.URL.Query()
	across, _ := strconv.Atoi(form.Get("across")) // What is not one of the choices becomes the nearest.
	across = min(max(across, cellsAcross[0]), cellsAcross[len(cellsAcross)-1])
	side := max((max(q.region.Dx(), q.region.Dy())+across-1)/across, int(math.Ceil(q.scale)))
	q.options.Set("grid", commaList(side, side))
	if !q.options.Has("expression") {
		q.options.Set("bands", cmp.Or(form.Get("band"), "1"))
	}
	h := heatMap{}
	if h.answer, err = s.ask(r, q); err != nil {
		return nil, err
	}
	h.band, h.statistic = h.Bands[0].Name, statisticsOf(h.Bands[0])[0]
	for _, choice := range statisticsOf(h.Bands[0]) {
		if choice.key == form.Get("statistic") {
			h.statistic = choice
		}
	}
	for _, zone := range h.Zones {
		h.add(cell{zone.Region, find(statisticsOf(zone.Bands[0]), h.statistic.key)})
	}
	return heatMapPart(h), nil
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
