package analysis

import (
	"cmp"

	"github.com/subband-dev/subband/internal/query/expr"
)

// formulas are a request's texts, parsed.
type formulas struct {
	expressions []*expr.Expression
	mask        *expr.Expression // or nil
}

// parse checks all options except the zones.
func (o *Options) parse() (f formulas, err error) {
	if err := cmp.Or(o.Reading.Check(), o.checkStatistics()); err != nil {
		return f, err
	}
	if o.Expression != "" {
		if f.expressions, err = expr.Parse("expression", o.Expression); err != nil {
			return f, err
		}
	}
	if o.Mask == "" {
		return f, nil
	}
	masks, err := expr.Parse("mask", o.Mask)
	if err != nil {
		return f, err
	}
	if len(masks) > 1 {
		return f, invalid("mask must be one condition; join its parts with \"and\" in place of semicolons")
	}
	f.mask = masks[0]
	return f, nil
}
