package pack

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/subband-dev/subband/internal/query/expr"
	"github.com/subband-dev/subband/internal/query/scan"
)

// formulas gives each operation in terms of maths.wgsl. $a, $b and $c are the operands, $ok is the
// validity of all of them, $input is a Load's, and $at is where the step's constants are.
var formulas = [...]struct {
	wgsl                string
	operands, constants int
}{
	expr.Constant: {"checked(constant_at($at), true)", 0, 1},
	expr.Load:     {"scaled_input(task, $input, position, $at)", 0, 4},
	expr.Inside:   {"inside(position, $at)", 0, 4},
	expr.Lookup:   {"looked_up($a, $at)", 1, 3},

	expr.Negate: {"Number(-$a.value, $ok)", 1, 0},
	expr.Not:    {"truth($a.value == 0.0, $ok)", 1, 0},
	expr.Abs:    {"Number(abs($a.value), $ok)", 1, 0},
	expr.Sqrt:   {"checked(root($a.value), $ok && $a.value >= 0.0)", 1, 0},
	expr.Log:    {"checked(log($a.value), $ok && $a.value > 0.0)", 1, 0},

	expr.Add:         {"checked($a.value + $b.value, $ok)", 2, 0},
	expr.Subtract:    {"checked($a.value - $b.value, $ok)", 2, 0},
	expr.Multiply:    {"checked($a.value * $b.value, $ok)", 2, 0},
	expr.Divide:      {"checked(quotient($a.value, $b.value), $ok && $b.value != 0.0)", 2, 0},
	expr.Min:         {"Number(min($a.value, $b.value), $ok)", 2, 0},
	expr.Max:         {"Number(max($a.value, $b.value), $ok)", 2, 0},
	expr.Less:        {"truth($a.value < $b.value, $ok)", 2, 0},
	expr.LessOrEqual: {"truth($a.value <= $b.value, $ok)", 2, 0},
	expr.Equal:       {"truth($a.value == $b.value, $ok)", 2, 0},
	expr.NotEqual:    {"truth($a.value != $b.value, $ok)", 2, 0},
	expr.And:         {"truth($a.value != 0.0 && $b.value != 0.0, $ok)", 2, 0},
	expr.Or:          {"truth($a.value != 0.0 || $b.value != 0.0, $ok)", 2, 0},

	expr.Where: {"either($a, $b, $c)", 3, 0},
}

// inputsOf lists the inputs that a value reads, in the order of their first use.
func inputsOf(v *scan.Value) []int {
	var inputs []int
	if v.Program == nil {
		inputs = append(inputs, v.Input)
	}
	for _, step := range slices.Concat(v.Program, v.Mask) {
		if step.Op == expr.Load && !slices.Contains(inputs, step.A) {
			inputs = append(inputs, step.A)
		}
	}
	return inputs
}

// Measure returns the WGSL of open_value and measure for a value. It depends only on the shape of the
// value's programs: their numbers and bands are data, so none of a user's text reaches it.
func Measure(v *scan.Value) string {
	const inputWords = int(unsafe.Sizeof(inputDescriptor{}) / 4)
	m := measure{inputs: inputsOf(v)}
	m.constants = inputWords * len(m.inputs)
	fmt.Fprintln(&m.text, "var<private> value_at: u32;")
	for i := range m.inputs {
		fmt.Fprintf(&m.text, "var<private> input_%d: Input;\n", i)
	}
	fmt.Fprintln(&m.text, "fn open_value(at: u32) {\nvalue_at = at;")
	for i := range m.inputs {
		fmt.Fprintf(&m.text, "input_%d = load_input(at + %du);\n", i, inputWords*i)
	}
	fmt.Fprintln(&m.text, "}\nfn measure(task: Task, position: vec2<i32>) -> Sample {")
	sample := "read_input(task, input_0, position)"
	if v.Program != nil {
		sample = "computed_sample(" + m.program("value", v.Program) + ")"
	} else if v.Mask != nil {
		sample = "float_pixel(input_0, " + sample + ")"
	}
	if v.Mask != nil {
		sample = "masked(" + sample + ", " + m.program("mask", v.Mask) + ")"
	}
	fmt.Fprintf(&m.text, "return %s;\n}\n", sample)
	return m.text.String()
}

type measure struct {
	text      strings.Builder
	inputs    []int
	constants int // where the next step's are, in words from the value's start
}

// program writes the steps, and returns the name of the last.
func (m *measure) program(prefix string, program expr.Program) string {
	name := func(step int) string { return fmt.Sprintf("%s_%d", prefix, step) }
	for i, step := range program {
		formula := formulas[step.Op]
		valid := []string{name(step.A) + ".valid", name(step.B) + ".valid"}[:min(formula.operands, 2)]
		wgsl := strings.NewReplacer(
			"$at", fmt.Sprintf("value_at + %du", m.constants), "$input", fmt.Sprintf("input_%d", slices.Index(m.inputs, step.A)),
			"$ok", strings.Join(valid, " && "), "$a", name(step.A), "$b", name(step.B), "$c", name(step.C),
		).Replace(formula.wgsl)
		fmt.Fprintf(&m.text, "let %s = %s;\n", name(i), wgsl)
		m.constants += formula.constants
	}
	return name(len(program) - 1)
}
