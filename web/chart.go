package web

import (
	"math"
	"strconv"
)

// A plot is what charts.js draws. Its JSON form is the Plot there.
type plot struct {
	Kind   string   `json:"kind"` // "time", or "histogram", whose X holds the bins' edges
	Unit   string   `json:"unit"`
	X      []number `json:"x"`
	Series []series `json:"series"`
}

type series struct {
	Name string   `json:"name"`
	Y    []number `json:"y"`
}

// A number that is not finite is a gap.
type number float64

func (n number) MarshalJSON() ([]byte, error) {
	if f := float64(n); !math.IsNaN(f) && !math.IsInf(f, 0) {
		return strconv.AppendFloat(nil, f, 'g', 10, 64), nil
	}
	return []byte("null"), nil
}

// tone is the class that gives the i-th of several things its colour.
func tone(i int) string { return "tone-" + strconv.Itoa(i%6) }
