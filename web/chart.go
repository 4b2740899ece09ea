package web

import (
	"fmt"
	"strings"
)

// chart is a total's rate over the last chartSpan, in a box of 100 by 100 with now at the right.
type chart struct {
	path string // an SVG path
	peak float64
}

func (v view) chart(m measure) chart {
	if len(v.history) < 2 {
		return chart{}
	}
	var c chart
	rates := make([]float64, len(v.history)-1)
	for i := range rates {
		rates[i] = m.perSecond(v.history[i], v.history[i+1])
		c.peak = max(c.peak, rates[i])
	}
	x := func(i int) float64 { return 100 - 100*v.at().Sub(v.history[i].at).Seconds()/chartSpan.Seconds() }
	var path strings.Builder
	fmt.Fprintf(&path, "M%.1f 100", x(0))
	for i, rate := range rates {
		fmt.Fprintf(&path, "V%.1fH%.1f", 100-95*rate/max(c.peak, 1e-9), x(i+1))
	}
	c.path = path.String() + "V100"
	return c
}
