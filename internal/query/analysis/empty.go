package analysis

import (
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/expr"
	"github.com/subband-dev/subband/internal/raster"
)

// What a file declares empty becomes ordinary masks. No-data values and saturation mask the band's own input.
// Every other declaration is a guard: a further input, which is masked where the pixel is empty.

// role tells why a channel is read.
type role uint8

const (
	measured      role = iota
	alphaGuard         // the alpha band
	indexGuard         // the indices of a palette, among which the no-data value is
	maskGuard          // a TIFF's internal mask
	coverageGuard      // the tiles that the file holds
)

// LeftOut echoes the file's declarations that were applied.
type LeftOut struct {
	// NodataRange stands in for the no-data value, if the file declares a range or lossy coding has smeared the value.
	NodataRange []raster.Decimal `json:"nodata_range,omitempty"`
	// Kinds holds some of "nodata", "saturated", "alpha", "mask" and "missing_tiles".
	Kinds []string `json:"left_out,omitempty"`
}

// declarations gives those of a file that a request applies. Pixels keep their values unless they are computed, masked or a view.
func (o *Options) declarations(r *Reading, declared plan.Declared, pixels bool) plan.Declared {
	switch {
	case r.Nodata == NoNodata || o.IgnoreDeclared:
		return plan.Declared{}
	case !pixels || o.computes(r):
		return declared
	case o.View != NoView:
		declared.Alpha = 0 // a view keeps that band
		return declared
	}
	return plan.Declared{}
}

// computes reports whether pixels are float32, with NaN for what is left out.
func (o *Options) computes(r *Reading) bool { return r.masks() || o.Expression != "" || o.Mask != "" }

// picks reports whether a reduction must pick full-resolution samples, because blended ones would match no class or no-data value.
func (o *Options) picks(r *Reading, declared plan.Declared) bool {
	return o.Categorical || o.matchesValues() || r.masks() || declared.ByPixel() && (o.View != SmoothView || o.computes(r))
}

// matchesValues reports whether an expression or the mask tests for exact values. Both have been parsed before.
func (o *Options) matchesValues() bool {
	f, _ := o.parse()
	return f.mask != nil && f.mask.MatchesValues() || slices.ContainsFunc(f.expressions, (*expr.Expression).MatchesValues)
}

// isKeptAlpha reports whether the channel is a view's alpha band, which no declaration changes.
func (q *Query) isKeptAlpha(c channel) bool {
	return c.number == c.selection.Declared.Alpha && c.operand.declared.Alpha == 0
}

// addGuards makes a group's values depend on the guards of the channels that they read.
func (q *Query) addGuards(g *group) error {
	guards := make([][]int, len(g.channels))
	for i, c := range slices.Clone(g.channels) {
		for _, role := range q.guardsOf(c) {
			guard, err := g.guard(c, role)
			if err != nil {
				return c.operand.withName(err)
			}
			if !guard.pitch().isMultipleOf(g.grid.pitch()) {
				q.warn(warning("mask_not_applied", "the file's alpha or mask has finer samples than %s, so its empty pixels were counted; "+
					"use an expression that has both, which gives the finer grid", c.band().Name))
				continue
			}
			guards[i] = append(guards[i], g.input(guard))
		}
	}
	if len(guards) == len(g.channels) {
		return nil
	}
	guardsOf := func(input int) []int { return guards[input] }
	for i := range g.values {
		v := &g.values[i]
		v.Program, v.Mask = v.Program.Guarded(guardsOf), v.Mask.Guarded(guardsOf)
		if v.Program == nil {
			v.Mask = v.Mask.Requiring(guards[v.Input])
		}
	}
	return nil
}

func (q *Query) guardsOf(c channel) (roles []role) {
	u := c.operand
	if q.isKeptAlpha(c) {
		return nil
	}
	if u.declared.Alpha > 0 && c.number != u.declared.Alpha {
		roles = append(roles, alphaGuard)
	}
	if c.emptyIndices() != (container.Values{}) {
		roles = append(roles, indexGuard)
	}
	if u.declared.Mask {
		roles = append(roles, maskGuard)
	}
	if u.declared.Missing {
		roles = append(roles, coverageGuard)
	}
	return roles
}

// guard selects one of a channel's guards.
func (g *group) guard(of channel, role role) (guard channel, err error) {
	guard = channel{operand: of.operand, role: role, number: 1, empty: container.Only("0")}
	switch role {
	case alphaGuard:
		guard.number = of.operand.declared.Alpha
	case indexGuard:
		guard.empty = of.emptyIndices()
	case coverageGuard: // one serves all the bands of a grid
		guard.number = g.channels[slices.IndexFunc(g.channels, of.sharesSelection)].number
	case measured, maskGuard:
	}
	if i, known := g.inputOf[guard.key()]; known {
		return g.channels[i], nil
	}
	guard.selection, err = plan.Select(of.operand.File, guard.options(guard.number))
	return guard, err
}

// options selects some bands of what the channel is a band of.
func (c channel) options(bands ...int) plan.Options {
	o := c.operand.Options
	o.Bands = bands
	switch c.role {
	case indexGuard:
		o.Raw, o.Pick = true, true
	case maskGuard:
		o.Subject = plan.InternalMask
	case coverageGuard:
		o.Subject = plan.Coverage
	case measured, alphaGuard:
	}
	return o
}

// declaredNodata is the file's own, if the request has not replaced it.
func (c channel) declaredNodata() container.Values {
	if c.role != measured || !c.operand.declared.Values || c.operand.reading.Nodata != "" {
		return container.Values{}
	}
	return c.selection.Nodata(c.index)
}

// emptyIndices are the no-data values of a palette that declares some. What replaces an index is an index too.
func (c channel) emptyIndices() container.Values {
	u := c.operand
	switch {
	case !u.File.NodataIsIndex() || !u.declared.Values:
		return container.Values{}
	case u.reading.hasNodata() && c.selection.Nodata(c.index) != container.Values{}:
		return container.Only(u.reading.Nodata)
	}
	return c.declaredNodata()
}

func (c channel) saturated() container.Values {
	if c.role != measured || !c.operand.declared.Values {
		return container.Values{}
	}
	return c.selection.Saturated(c.index)
}

// nodata gives the stored values at which the channel's input is masked.
func (c channel) nodata() container.Values {
	switch r := &c.operand.reading; {
	case c.role != measured:
		return c.empty
	case r.hasNodata() && c.emptyIndices() == container.Values{}:
		return container.Only(r.Nodata)
	case c.operand.File.NodataIsIndex():
		return container.Values{}
	}
	if smear, known := c.smear(); known {
		return smear.Values
	}
	return c.declaredNodata()
}

// applyMasks gives every input its masks, and echoes them. It runs again once smears are measured.
func (q *Query) applyMasks() {
	for _, span := range q.spans {
		span.applyMasks()
		q.warn(span.Warnings...)
	}
	for _, g := range q.groups {
		for i, c := range g.channels {
			c.mask(&g.inputs[i])
			if smear, known := c.smear(); known && !smear.Apart {
				q.warn(warning("nodata_inexact", "lossy coding may have changed pixels of the no-data value %s, which lies too near the data to tell them apart; "+
					"only exact matches were left out, and valid=low,high leaves out more", smear.Value))
			}
		}
	}
	for _, u := range q.operands {
		echo := q.echo(u)
		switch {
		case q.named():
			q.applied.Images[u.Name] = echo
		case echo.Kinds != nil || echo.Unit != "":
			if q.applied == nil {
				q.applied = new(Applied)
			}
			q.applied.Reading, q.applied.LeftOut, q.applied.Unit = echo.Reading, echo.LeftOut, echo.Unit
		}
	}
}

var guardKinds = [...]string{alphaGuard: "alpha", maskGuard: "mask", coverageGuard: "missing_tiles"}

// echo tells how an operand was read. It names the no-data value only if all the bands that were read share it.
func (q *Query) echo(u *operand) AppliedReading {
	units := u.reading.units(u.selection)
	echo := AppliedReading{Reading: u.reading, Rescales: units.Rescales, Unit: units.Unit}
	var nodata []container.Values
	for _, g := range q.groups {
		for _, c := range g.channels {
			switch {
			case c.operand != u:
				continue
			case c.role == indexGuard, c.declaredNodata() != container.Values{} && !u.File.NodataIsIndex():
				nodata, echo.Kinds = append(nodata, c.nodata()), append(echo.Kinds, "nodata")
			case c.role != measured:
				echo.Kinds = append(echo.Kinds, guardKinds[c.role])
			}
			if c.saturated() != (container.Values{}) {
				echo.Kinds = append(echo.Kinds, "saturated")
			}
		}
	}
	slices.Sort(echo.Kinds)
	echo.Kinds = slices.Compact(echo.Kinds)
	if nodata = slices.Compact(nodata); len(nodata) == 1 {
		echo.Nodata = nodata[0].Value
		if low, high := nodata[0].Low, nodata[0].High; low != high {
			echo.NodataRange = []raster.Decimal{low, high}
		}
	}
	return echo
}

// isMultipleOf reports whether a sample covers a whole number of the other's, across and down.
func (p pitch) isMultipleOf(fine pitch) bool {
	x, y := p.x/fine.x, p.y/fine.y
	return math.Abs(x-math.Round(x))+math.Abs(y-math.Round(y)) <= 1e-9
}
