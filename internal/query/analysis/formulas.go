package analysis

import (
	"cmp"

	"github.com/subband-dev/subband/internal/query/expr"
)

// formulas are a question's texts, parsed.
type formulas struct {
	expressions []*expr.Expression
	mask        *expr.Expression // or nil
}

// parse checks the question, but for its zones.
func (q *Options) parse() (f formulas, err error) {
	if err := cmp.Or(q.Reading.Check(), q.checkStatistics()); err != nil {
		return f, err
	}
	if q.Expression != "" {
		if f.expressions, err = expr.Parse("expression", q.Expression); err != nil {
			return f, err
		}
	}
	if q.Mask == "" {
		return f, nil
	}
	masks, err := expr.Parse("mask", q.Mask)
	if err != nil {
		return f, err
	}
	if len(masks) > 1 {
		return f, invalid("mask must be one condition; join its parts with \"and\" in place of semicolons")
	}
	f.mask = masks[0]
	return f, nil
}
