package expr_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/expr"
)

var nan = float32(math.NaN())

// row is a picture of one row, with the bands a, b and hole. The run is its second pixel.
type row struct{}

var bands = [][]float32{{1, 6, 11}, {2, 4, 8}, {0, nan, 0}}

func (row) Load(dst []float32, input, dx, _ int) { dst[0] = bands[input][min(max(1-dx, 0), 2)] }

func (row) Inside(dst []float32, dx, dy int) {
	if dst[0] = 0; dy == 0 && dx >= -1 && dx <= 1 {
		dst[0] = 1
	}
}

func bind(name string) (expr.Binding, error) {
	b, known := map[string]expr.Binding{
		"a": {Input: 0, Scale: 1}, "b": {Input: 1, Scale: 1}, "in": {Input: 1, Scale: 1}, "hole": {Input: 2, Scale: 1},
		"tenths": {Input: 0, Scale: 0.1}, "flipped": {Input: 0, Scale: -2, Offset: 20}, "huge": {Scale: 1e300},
	}[name]
	if b.IntegerBits = 12; !known {
		return b, errors.New("no such band")
	}
	return b, nil
}

func evaluate(text string) (value float32, whole bool, err error) {
	list, err := expr.Parse("expression", text)
	if err != nil {
		return 0, false, err
	}
	program, whole, err := list[len(list)-1].Compile(bind)
	if err != nil {
		return 0, false, err
	}
	return new(expr.Evaluator).Run(program, 1, row{})[0], whole, nil
}

func TestValues(t *testing.T) {
	for text, want := range map[string]float32{
		"a - b - 1": 1, "a / b / 2": 0.75, "1 + a * b": 25, "(1 + a) * b": 28, "+a - -b": 10, "1.5e1 + .5": 15.5, "a; b;": 4,
		"-b ** 2": -16, "2 ** 3 ** 2": 512, "b ** -2": 0.0625, "b ** 0.5": 2, "b ** -0.5": 0.5, "a ** 0": 1, "a ** 5": 7776,
		"abs(b - a)": 2, "sqrt(b)": 2, "log(b / 4)": 0, "min(a, b, 5)": 4, "maximum(a, b)": 6,

		"b < a": 1, "b > a": 0, "a >= 6": 1, "a <= 5": 0, "a == 6": 1, "a != 6": 0, "1 < b < a": 1, "a > b > 5": 0,
		"not a == 6": 0, "a == 1 and b == 1 or True": 1, "(a > 1) & ~(b > 9)": 1, "(a < 1) | (b < 1)": 0, "!(a > 1) || a && b": 1,
		"a in (4, 6)": 1, "a in (4, 5)": 0, "a not in (4, 5)": 1, "a not in [6]": 0, "a in (6,)": 1, "not a in (6)": 0, "-a in (1, -6)": 1,
		"a - 2 in (b, 9) and b in (4)": 1, "(a in (6)) & (b not in (6))": 1, "flipped in (8, 9)": 1, "in in (4)": 1,
		"hole in (0, 1)": nan, "hole not in (0, 1)": nan,
		"where(a > b, a, hole)": 6, "where(a < b, hole, b)": 4,

		"shift(a, 1, 0, 9)": 1, "shift(a, -1, 0, 9)": 11, "shift(a, 2, 0, 9)": 9, "shift(a, 0, 1, b)": 4, "shift(a * b, -1, 0, 0)": 88,
		"shift(shift(a, -2, 0, 7), 1, 0, 9)": 11, "shift(shift(a, 1, 0, 7), 1, 0, 9)": 7, "shift(shift(a, -2, 0, 7), 2, 0, 9)": 9,

		// In float64, 6 * 0.1 is just above 0.6. In float32 the two are equal.
		"tenths > 0.6": 1, "tenths == 0.6": 0, "flipped": 8, "flipped <= 8": 1, "7.5 < flipped": 1, "flipped > 8": 0,

		"a / (b - 4)": nan, "sqrt(-a)": nan, "log(b - 4)": nan, "3e38 * a": nan, "1 / 0": nan, "nan": nan,
		"hole * 0": nan, "hole > 0": nan, "True or hole": nan, "min(a, hole)": nan, "where(hole, a, b)": nan, "hole ** 0": nan,
	} {
		if got, _, err := evaluate(text); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s is %v (%v), want %v", text, got, err, want)
		}
	}
}

func TestWholeOnlyWhereFloat32IsExact(t *testing.T) {
	for text, want := range map[string]bool{
		"a * b": true, "a * b * 2": false, "a * b + a * b - a * b": false, "flipped - 3": true, "tenths": false, "a / 1": false,
		"tenths > sqrt(b)": true, "where(tenths, a, nan)": true, "where(a, b, 0.5)": false, "0 * tenths": false,
	} {
		if _, got, err := evaluate(text); err != nil || got != want {
			t.Errorf("%s: whole is %v (%v)", text, got, err)
		}
	}
}

func TestErrorsPointAtTheirPlace(t *testing.T) {
	var long []string
	for i := range expr.MaxSteps {
		long = append(long, fmt.Sprintf("a*%d", i))
	}
	for text, want := range map[string]string{
		"":                  `position 1 (after "", before ""): the text ends`,
		"a +":               "position 4 ",
		"a b":               `position 3 (after "a ", before "b"): found "b" where an operator should be`,
		"(a + b":            `an operator or ")"`,
		"a in 4":            "a list such as (4, 5)",
		"a in ()":           "position 7 ",
		"a in (4 5)":        `"," or ")"`,
		"a in (4, nan)":     "take it off the list",
		"a not (4)":         `where "in" should be`,
		"a = 1":             "write == to compare",
		"é + $":             "position 5 ",
		"a + zz":            `position 5 (after "a + ", before "zz"): no such band`,
		"a > 1 & b > 1":     "put each comparison in parentheses",
		"exp(a)":            `there is no function "exp"`,
		"1 + where(a, b)":   "position 5 ",
		"a ** b":            "an exponent must be",
		"shift(a, b, 0, 0)": "must be whole numbers",
		"1e39":              "beyond float32",
		"huge":              "beyond float32",

		"shift(shift(a, 1000, 0, 0), 25, 0, 0)": "more than 1024 pixels",
		strings.Repeat("(", 65) + "a":           "nested more than 64",
		strings.Repeat("-", 65) + "a":           "nested more than 64",
		strings.Repeat("a;", 65):                "64 expressions",
		strings.Repeat("a+", 2049):              "the limit is 4096",
		strings.Join(long, "+"):                 "more than 256 distinct operations",
	} {
		if _, _, err := evaluate(text); fault.CodeOf(err) != fault.InvalidRequest || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %s", text, err, want)
		}
	}
}

func FuzzExpression(f *testing.F) {
	for _, seed := range []string{"(a-b)/(a+b)", "a not in (1, b)", "where(1 < a <= 6 and not hole, -b**-2, nan); a", "shift(max(a, b, 1e3), -1, 0, ~(tenths != .5))"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, whole, err := evaluate(text)
		if v := float64(value); err != nil && fault.CodeOf(err) != fault.InvalidRequest || math.IsInf(v, 0) || whole && math.Abs(v-math.Trunc(v)) > 0 {
			t.Errorf("%v, whole %v, error %v", value, whole, err)
		}
	})
}
