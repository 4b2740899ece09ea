package analysis

import (
	"math"
	"math/big"
	"slices"

	"github.com/subband-dev/subband/internal/query/scan"
)

// population is what is known of one band's values, in one zone or over a whole pool.
type population struct {
	name   string
	axis   axis
	pixels int64      // masked ones included
	tally  scan.Tally // of the values before axis scales them
	values valueCounts
	search *search
}

// counted reports whether values lists the whole population.
func (p *population) counted() bool { return p.tally.Count == 0 || p.values != nil }

func exact(n int64) *big.Float { return new(big.Float).SetInt64(n) }

// scaledTally is the tally of the values that users see, in the Float64 domain.
func (p *population) scaledTally() scan.Tally {
	t, a := p.tally, p.axis
	if t.Count == 0 {
		return t
	}
	t.Min, t.Max = scan.KeyOfFloat64(a.value(t.Min)), scan.KeyOfFloat64(a.value(t.Max))
	if a.reversed() {
		t.Min, t.Max, t.PositiveInfinities, t.NegativeInfinities = t.Max, t.Min, t.NegativeInfinities, t.PositiveInfinities
	}
	if !a.unscaled() {
		scale, offset := big.NewFloat(a.Scale), big.NewFloat(a.Offset)
		stretched := scan.Multiply(t.Sum, scale)
		t.Sum = scan.Add(stretched, scan.Multiply(offset, exact(t.Count-t.PositiveInfinities-t.NegativeInfinities)))
		t.Squares = scan.Add(scan.Multiply(t.Squares, scan.Multiply(scale, scale)), scan.Multiply(offset, scan.Add(stretched, t.Sum)))
	}
	return t
}

// wideAxis is the one that all others can join.
func wideAxis(whole bool) axis { return axis{Domain: scan.Float64, Scale: 1, Whole: whole} }

// widen moves the population to the wide axis.
func (p *population) widen(whole bool) {
	if wide := wideAxis(whole); p.axis != wide {
		p.tally, p.values, p.axis = p.scaledTally(), p.values.widened(p.axis), wide
	}
}

func (p *population) merge(other population) {
	p.pixels, p.search = p.pixels+other.pixels, nil
	switch {
	case other.tally.Count == 0:
		return
	case p.tally.Count == 0:
		p.axis, p.tally, p.values = other.axis, other.tally, other.values
		if len(p.values) > maxPooledValues {
			p.values = nil
		}
		return
	case p.axis != other.axis:
		whole := p.axis.Whole && other.axis.Whole
		p.widen(whole)
		other.widen(whole)
	}
	p.tally.Merge(other.tally)
	p.values = mergeValues(p.values, other.values)
}

// band derives the statistics.
func (p *population) band(o *Options) Band {
	t := p.scaledTally()
	b := Band{Name: p.name, Count: t.Count, Sum: "0", MaskedPixels: p.pixels - t.Count,
		PositiveInfinities: t.PositiveInfinities, NegativeInfinities: t.NegativeInfinities}
	if p.pixels > 0 {
		b.ValidPercent = Float(100 * float64(t.Count) / float64(p.pixels))
	}
	switch {
	case t.Count == 0:
		b.SumExact = new("0")
	case t.PositiveInfinities > 0 && t.NegativeInfinities > 0:
		b.Sum = ""
	case t.PositiveInfinities > 0:
		b.Sum, b.Mean = Infinity, Infinity
	case t.NegativeInfinities > 0:
		b.Sum, b.Mean = NegativeInfinity, NegativeInfinity
	default:
		b.setMoments(t, p.axis.Whole, o.DDOF)
	}
	if t.Count > 0 {
		b.Min, b.Max = p.axis.number(p.tally.Min), p.axis.number(p.tally.Max)
		if p.axis.reversed() {
			b.Min, b.Max = b.Max, b.Min
		}
	}
	b.Histogram = p.histogram(o)
	for _, percent := range slices.Compact(slices.Sorted(slices.Values(o.Percentiles))) {
		b.Percentiles = append(b.Percentiles, Percentile{P: percent, Value: p.percentile(percent, o.Method)})
	}
	return b
}

// setMoments rounds each of the sum, mean and variance once.
func (b *Band) setMoments(t scan.Tally, whole bool, ddof int) {
	sum, n := scan.Add(t.Sum, new(big.Float)), exact(t.Count)
	b.Sum, b.Mean = Float(rounded(sum)), Float(rounded(quotient(sum, n)))
	if whole {
		digits, _ := sum.Int(nil)
		b.Sum = Number(digits.String())
		b.SumExact = new(string(b.Sum))
	}
	if t.Count <= int64(ddof) {
		return
	}
	spread := scan.Add(scan.Multiply(t.Squares, n), scan.Multiply(sum, new(big.Float).Neg(sum)))
	if spread.Sign() <= 0 || t.Min == t.Max && !whole {
		b.Var, b.Std = "0", "0"
		return
	}
	variance := quotient(spread, scan.Multiply(n, exact(t.Count-int64(ddof))))
	b.Var, b.Std = Float(rounded(variance)), Float(root(variance))
}

func quotient(a, b *big.Float) *big.Float { return new(big.Float).SetPrec(53).Quo(a, b) }

func rounded(f *big.Float) float64 {
	nearest, _ := f.Float64()
	return nearest
}

// root is right even where float64 cannot hold f itself.
func root(f *big.Float) float64 {
	half := f.MantExp(nil) / 2
	return math.Ldexp(math.Sqrt(rounded(new(big.Float).SetMantExp(f, -2*half))), half)
}
