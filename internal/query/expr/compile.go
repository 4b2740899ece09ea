package expr

import (
	"errors"
	"math"
	"sort"

	"github.com/subband-dev/subband/internal/raster"
)

// Binding tells what a name stands for: the stored value of an input, times Scale, plus Offset, and then through any Table.
type Binding struct {
	Input         int
	Scale, Offset float64
	Table         *raster.LUT
	IntegerBits   int // of the stored values; 0 for floats
}

// Program gives the bound value itself.
func (b Binding) Program() (Program, error) {
	step := Step{Op: Load, A: b.Input, Value: float32(b.Scale), Offset: float32(b.Offset)}
	if !isFinite(step.Value) || !isFinite(step.Offset) || step.Value == 0 {
		return nil, errors.New("the scale or offset is beyond float32, in which expressions and their pixels are computed")
	}
	if b.Table != nil {
		return Program{step, {Op: Lookup, Table: b.Table}}, nil
	}
	return Program{step}, nil
}

// float32 holds every whole number up to this.
const largestExact = 1 << 24

var inexact = math.Inf(1)

// Compile binds each name, in the order of use, and reports whether the result is always an exact whole number.
// An error from bind is given the name's position.
func (e *Expression) Compile(bind func(name string) (Binding, error)) (program Program, whole bool, err error) {
	c := &compiler{origin: e.origin, bind: bind, placed: map[placement]int{}, shared: map[Step]int{}}
	result := c.compile(e.root, 0, 0)
	if c.err != nil {
		return nil, false, c.err
	}
	// Every step serves the result, so it came last.
	return c.steps, c.bounds[result] <= largestExact, nil
}

type placement struct {
	node   *term
	dx, dy int
}

type compiler struct {
	origin
	bind   func(name string) (Binding, error)
	steps  Program
	bounds []float64 // by step, on the size of a whole number; or inexact
	placed map[placement]int
	shared map[Step]int
	at     int // of the last name or shift
	err    error
}

func (c *compiler) fail(format string, args ...any) int {
	if c.err == nil {
		c.err = c.errorAt(c.at, format, args...)
	}
	return 0
}

func (c *compiler) emit(step Step, bound float64) int {
	if i, ok := c.shared[step]; ok {
		return i
	}
	if len(c.steps) == MaxSteps {
		return c.fail("this takes more than %d distinct operations, which is the limit; simplify it", MaxSteps)
	}
	c.shared[step] = len(c.steps)
	if !(bound <= largestExact) {
		bound = inexact
	}
	c.steps, c.bounds = append(c.steps, step), append(c.bounds, bound)
	return len(c.steps) - 1
}

// compile gives the step that has n's value at the position less (dx, dy).
func (c *compiler) compile(n *term, dx, dy int) int {
	i, done := c.placed[placement{n, dx, dy}]
	if done || c.err != nil {
		return i
	}
	switch {
	case n.op == Constant:
		i = c.constant(n.value)
	case n.op == Load:
		i = c.load(c.lookUp(n), dx, dy)
	case n.op == Inside:
		i = c.shift(n, dx, dy)
	case n.op.compares():
		i = c.comparison(n, dx, dy)
	default:
		i = c.operation(n, dx, dy)
	}
	c.placed[placement{n, dx, dy}] = i
	return i
}

func boundOf(v float64) float64 {
	if v != math.Trunc(v) {
		return inexact
	}
	return math.Abs(v)
}

func (c *compiler) constant(value float64) int {
	if math.IsNaN(value) {
		zero := c.constant(0)
		return c.emit(Step{Op: Divide, A: zero, B: zero}, 0)
	}
	return c.emit(Step{Op: Constant, Value: float32(value)}, boundOf(value))
}

func (c *compiler) lookUp(n *term) Binding {
	c.at = n.at
	b, err := c.bind(n.name)
	if err != nil {
		c.fail("%v", err)
	}
	return b
}

func (c *compiler) load(b Binding, dx, dy int) int {
	program, err := b.Program()
	if err != nil {
		return c.fail("%v", err)
	}
	step, bound := program[0], inexact
	if step.DX, step.DY = dx, dy; b.IntegerBits > 0 {
		bound = (math.Ldexp(1, b.IntegerBits)-1)*boundOf(b.Scale) + boundOf(b.Offset)
	}
	loaded := c.emit(step, bound)
	if b.Table == nil {
		return loaded
	}
	bound = inexact
	if b.Table.IsWhole() {
		low, high := b.Table.Range()
		bound = max(-low, high)
	}
	return c.emit(Step{Op: Lookup, A: loaded, Table: b.Table}, bound)
}

func (c *compiler) shift(n *term, dx, dy int) int {
	x, y := dx+n.dx, dy+n.dy
	if c.at = n.at; max(x, -x, y, -y) > MaxShift {
		return c.fail("these shifts add up to more than %d pixels, which is the limit", MaxShift)
	}
	return c.combine(Where, c.emit(Step{Op: Inside, DX: x, DY: y}, 1), c.compile(n.args[0], x, y), c.compile(n.args[1], dx, dy))
}

func (c *compiler) operation(n *term, dx, dy int) int {
	operands := make([]int, len(n.args))
	for i, arg := range n.args {
		operands[i] = c.compile(arg, dx, dy)
	}
	return c.combine(n.op, operands...)
}

func (c *compiler) combine(op Op, operands ...int) int {
	if c.err != nil {
		return 0
	}
	var at [3]int
	copy(at[:], operands)
	a, b, bound := c.bounds[at[0]], c.bounds[operands[len(operands)-1]], 1.0
	switch op {
	case Sqrt, Log, Divide:
		bound = inexact
	case Where:
		bound = max(c.bounds[at[1]], b)
	case Negate, Abs, Min, Max:
		bound = max(a, b)
	case Add, Subtract:
		bound = a + b
	case Multiply:
		bound = a * b
	}
	return c.emit(Step{Op: op, A: at[0], B: at[1], C: at[2]}, bound)
}

// comparison compares a band of integers with a constant in the band's stored units, so that a
// threshold cuts exactly where it does in float64, on every backend.
func (c *compiler) comparison(n *term, dx, dy int) int {
	for side, band := range n.args {
		other := n.args[1-side]
		if band.op != Load || other.op != Constant || math.IsNaN(other.value) {
			continue
		}
		b := c.lookUp(band)
		if threshold, ok := b.storedThreshold(other.value); ok {
			var operands [2]int
			operands[side] = c.load(Binding{Input: b.Input, Scale: math.Copysign(1, b.Scale), IntegerBits: b.IntegerBits}, dx, dy)
			operands[1-side] = c.constant(threshold)
			return c.combine(n.op, operands[:]...)
		}
	}
	return c.operation(n, dx, dy)
}

// storedThreshold gives the number that stored values, negated if Scale is negative, compare with
// as their scaled values do with v.
func (b Binding) storedThreshold(v float64) (threshold float64, ok bool) {
	const bits = 22 // float32 holds their halves
	if b.IntegerBits == 0 || b.IntegerBits > bits || b.Table != nil {
		return 0, false
	}
	scaled := func(k int) float64 { return float64(float64(k)*math.Abs(b.Scale)) + b.Offset }
	k := sort.Search(2<<bits, func(i int) bool { return scaled(i-1<<bits) >= v }) - 1<<bits
	if scaled(k) != v {
		return float64(k) - 0.5, true
	}
	return float64(k), scaled(k+1) != v
}
