package web

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/query/analysis"
)

type statistic struct {
	key, name string // the key is the API's
	value     analysis.Number
}

func statisticsOf(b analysis.Band) []statistic {
	list := []statistic{
		{"mean", "Mean", b.Mean}, {"std", "Std. deviation", b.Std}, {"min", "Minimum", b.Min}, {"max", "Maximum", b.Max},
	}
	for _, p := range b.Percentiles {
		list = append(list, statistic{p.Name(), "Percentile " + string(analysis.Float(p.P)), p.Value})
	}
	return append(list, statistic{"sum", "Sum", b.Sum}, statistic{"count", "Pixels counted", analysis.Float(float64(b.Count))},
		statistic{"masked_pixels", "Pixels left out", analysis.Float(float64(b.MaskedPixels))})
}

// text shortens a long sum, which would crowd the other bands out of a table.
func (s statistic) text() string {
	if f := s.value.Float64(); s.key == "sum" && math.Abs(f) >= 1e9 && !math.IsInf(f, 0) {
		return strings.NewReplacer("e+0", "e", "e+", "e").Replace(strconv.FormatFloat(f, 'e', 5, 64))
	}
	return value(s.value)
}

func columnsOf(bands []analysis.Band) (columns [][]statistic) {
	for _, b := range bands {
		columns = append(columns, statisticsOf(b))
	}
	return columns
}

func find(column []statistic, key string) analysis.Number {
	if i := slices.IndexFunc(column, func(s statistic) bool { return s.key == key }); i >= 0 {
		return column[i].value
	}
	return ""
}

const (
	mostPlottedBands = 8
	mostPlottedBins  = 1024
)

// histogramOf plots the bands' histograms together. Each has its own edges, so each gets a value at the edges of all.
func histogramOf(bands []analysis.Band) (p plot, ok bool) {
	p = plot{Kind: "histogram", Unit: "pixels"}
	bands = slices.DeleteFunc(slices.Clone(bands[:min(len(bands), mostPlottedBands)]), func(b analysis.Band) bool {
		h := b.Histogram
		return h == nil || len(h.Marks) != len(h.Counts)+1 || len(h.Counts) > mostPlottedBins
	})
	for _, b := range bands {
		for _, edge := range b.Histogram.Marks {
			p.X = append(p.X, number(edge.Float64()))
		}
	}
	slices.Sort(p.X)
	p.X = slices.Compact(p.X)
	for _, b := range bands {
		s := series{Name: b.Name, Y: make([]number, len(p.X))}
		for i, x := range p.X {
			bin, onEdge := slices.BinarySearchFunc(b.Histogram.Marks, x, func(edge analysis.Number, x number) int { return cmp.Compare(number(edge.Float64()), x) })
			if !onEdge {
				bin--
			}
			if bin >= 0 && bin < len(b.Histogram.Counts) {
				s.Y[i] = number(b.Histogram.Counts[bin])
			}
		}
		p.Series = append(p.Series, s)
	}
	return p, len(p.X) > 1
}
