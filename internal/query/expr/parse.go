package expr

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
)

// Limits of one option's text, and of one expression in it.
const (
	MaxLength      = 4096 // bytes
	MaxExpressions = 64
	MaxNesting     = 64
	MaxSteps       = 256
	MaxShift       = 1024 // pixels along each axis, nested shifts together
	MaxExponent    = 64
)

// Expression is a parsed one.
type Expression struct {
	Text string // its own, without the blanks round it

	origin
	root *term
}

// Parse reads one expression, or several between semicolons. Its errors start with the option's name.
func Parse(option, text string) ([]*Expression, error) {
	if len(text) > MaxLength {
		return nil, fault.New(fault.InvalidRequest, "%s is %d bytes long, and the limit is %d; shorten it", option, len(text), MaxLength)
	}
	p := &parser{origin: origin{option, text}, next: tokenAt(text, 0)}
	var list []*Expression
	for len(list) == 0 || p.next.kind != endToken {
		start := p.next.at
		if len(list) == MaxExpressions {
			return nil, p.errorAt(start, "the limit is %d expressions; ask for the rest separately", MaxExpressions)
		}
		root := p.parseOr()
		end := p.next.at
		if p.next.kind != endToken && !p.accept(";") {
			p.unexpected("an operator")
		}
		if p.err != nil {
			return nil, p.err
		}
		list = append(list, &Expression{Text: strings.TrimSpace(text[start:end]), origin: p.origin, root: root})
	}
	return list, nil
}

// parser descends through Python's levels of precedence. After an error it sees only the end of the text.
type parser struct {
	origin
	next    token
	nesting int
	err     error
}

func (p *parser) fail(at int, format string, args ...any) *term {
	if p.err == nil {
		p.err, p.next = p.errorAt(at, format, args...), token{kind: endToken, at: len(p.text)}
	}
	return constant(0)
}

var hints = map[string]string{
	"=": "; write == to compare", "^": "; write ** for a power",
	"%": "; there is no remainder", "//": "; there is no floor division",
}

func (p *parser) unexpected(wanted string) *term {
	if p.next.kind == endToken {
		return p.fail(p.next.at, "the text ends where %s should follow", wanted)
	}
	return p.fail(p.next.at, "found %.40q where %s should be%s", p.next.text, wanted, hints[p.next.text])
}

func (p *parser) take() token {
	t := p.next
	p.next = tokenAt(p.text, t.at+len(t.text))
	return t
}

func (p *parser) sees(symbols ...string) bool {
	return p.next.kind == symbolToken && slices.Contains(symbols, p.next.text)
}

func (p *parser) accept(symbol string) bool {
	seen := p.sees(symbol)
	if seen {
		p.take()
	}
	return seen
}

func (p *parser) nested(parse func() *term) *term {
	p.nesting++
	defer func() { p.nesting-- }()
	if p.nesting > MaxNesting {
		return p.fail(p.next.at, "this is nested more than %d deep, which is the limit; flatten it", MaxNesting)
	}
	return parse()
}

var binaryOps = map[string]Op{
	"or": Or, "||": Or, "|": Or, "and": And, "&&": And, "&": And, "+": Add, "-": Subtract, "*": Multiply, "/": Divide,
	"<": Less, ">": Less, "<=": LessOrEqual, ">=": LessOrEqual, "==": Equal, "!=": NotEqual,
}

func (p *parser) leftToRight(operand func() *term, symbols ...string) *term {
	left := operand()
	for p.sees(symbols...) {
		symbol := p.take()
		right := operand()
		p.checkBitwise(symbol, left, right)
		left = apply(binaryOps[symbol.text], left, right)
	}
	return left
}

// checkBitwise refuses numpy's bitwise operators wherever they would not mean and, or and not.
func (p *parser) checkBitwise(symbol token, operands ...*term) {
	word := map[string]string{"&": "and", "|": "or", "~": "not"}[symbol.text]
	if word != "" && slices.ContainsFunc(operands, func(n *term) bool { return !n.truth }) {
		p.fail(symbol.at, "%s works on conditions, not on bits, and binds tighter than a comparison; "+
			"put each comparison in parentheses, or write %q", symbol.text, word)
	}
}

func (p *parser) parseOr() *term      { return p.leftToRight(p.parseAnd, "or", "||") }
func (p *parser) parseAnd() *term     { return p.leftToRight(p.parseNot, "and", "&&") }
func (p *parser) parseBitOr() *term   { return p.leftToRight(p.parseBitAnd, "|") }
func (p *parser) parseBitAnd() *term  { return p.leftToRight(p.parseSum, "&") }
func (p *parser) parseSum() *term     { return p.leftToRight(p.parseProduct, "+", "-") }
func (p *parser) parseProduct() *term { return p.leftToRight(p.parseUnary, "*", "/") }

func (p *parser) parseNot() *term {
	if p.accept("not") {
		return apply(Not, p.nested(p.parseNot))
	}
	return p.parseComparison()
}

// parseComparison reads a < b < c as a < b and b < c.
func (p *parser) parseComparison() *term {
	left := p.parseBitOr()
	if p.acceptIn() {
		return p.parseMembership(left)
	}
	if p.accept("not") {
		if !p.acceptIn() {
			return p.unexpected(`"in"`)
		}
		return apply(Not, p.parseMembership(left))
	}
	result := left
	for first := true; p.sees("<", ">", "<=", ">=", "==", "!="); first = false {
		symbol := p.take().text
		right := p.parseBitOr()
		test := apply(binaryOps[symbol], left, right)
		if symbol[0] == '>' {
			test = apply(binaryOps[symbol], right, left)
		}
		if !first {
			test = apply(And, result, test)
		}
		result, left = test, right
	}
	return result
}

// acceptIn takes "in" for an operator only after an operand, so that an image may have that name.
func (p *parser) acceptIn() bool {
	seen := p.next.kind == nameToken && p.next.text == "in"
	if seen {
		p.take()
	}
	return seen
}

// parseMembership reads the list of x in (a, b), as x == a or x == b.
func (p *parser) parseMembership(x *term) *term {
	if !p.sees("(", "[") {
		return p.unexpected("a list such as (4, 5)")
	}
	closing := map[string]string{"(": ")", "[": "]"}[p.take().text]
	result := p.parseMember(x)
	for p.accept(",") && !p.sees(closing) {
		result = apply(Or, result, p.parseMember(x))
	}
	if !p.accept(closing) {
		return p.unexpected(`"," or "` + closing + `"`)
	}
	return result
}

func (p *parser) parseMember(x *term) *term {
	at := p.next.at
	member := p.nested(p.parseSum)
	if member.op == Constant && math.IsNaN(member.value) {
		return p.fail(at, "a comparison with nan would leave out every pixel; take it off the list, since NaN is always left out")
	}
	return apply(Equal, x, member)
}

func (p *parser) parseUnary() *term {
	if !p.sees("-", "+", "~", "!") {
		return p.parsePower()
	}
	symbol := p.take()
	operand := p.nested(p.parseUnary)
	p.checkBitwise(symbol, operand)
	switch symbol.text {
	case "+":
		return operand
	case "-":
		return apply(Negate, operand)
	}
	return apply(Not, operand)
}

func (p *parser) parsePower() *term {
	base := p.parseOperand()
	if !p.accept("**") {
		return base
	}
	at := p.next.at
	exponent := p.nested(p.parseUnary)
	if exponent.op == Constant && math.Abs(exponent.value) == 0.5 {
		return power(apply(Sqrt, base), int(2*exponent.value))
	}
	n, ok := exponent.wholeWithin(MaxExponent)
	if !ok {
		return p.fail(at, "an exponent must be 0.5, or a whole number from -%d to %[1]d", MaxExponent)
	}
	return power(base, n)
}

var constants = map[string]*term{
	"nan":  constant(math.NaN()),
	"True": {op: Constant, value: 1, truth: true}, "False": {op: Constant, truth: true},
	"true": {op: Constant, value: 1, truth: true}, "false": {op: Constant, truth: true},
}

func (p *parser) parseOperand() *term {
	switch {
	case p.next.kind == numberToken:
		t := p.take()
		value, err := strconv.ParseFloat(t.text, 64)
		if err != nil || !isFinite(float32(value)) {
			return p.fail(t.at, "this number is beyond float32, in which expressions are computed")
		}
		return constant(value)
	case p.next.kind == nameToken:
		name := p.take()
		if p.accept("(") {
			return p.parseCall(name)
		}
		if n, ok := constants[name.text]; ok {
			return n
		}
		return &term{op: Load, name: name.text, at: name.at}
	case p.accept("("):
		inner := p.nested(p.parseOr)
		if !p.accept(")") {
			return p.unexpected(`an operator or ")"`)
		}
		return inner
	}
	return p.unexpected(`a band, a number or "("`)
}

var functions = map[string]struct {
	op          Op
	least, most int // arguments
	usage       string
}{
	"abs": {Abs, 1, 1, "abs(x)"}, "sqrt": {Sqrt, 1, 1, "sqrt(x)"}, "log": {Log, 1, 1, "log(x)"},
	"min": {Min, 2, MaxLength, "min(a, b, ...)"}, "minimum": {Min, 2, 2, "minimum(a, b)"},
	"max": {Max, 2, MaxLength, "max(a, b, ...)"}, "maximum": {Max, 2, 2, "maximum(a, b)"},
	"where": {Where, 3, 3, "where(condition, a, b)"}, "shift": {Inside, 4, 4, "shift(x, dx, dy, fill)"},
}

func (p *parser) parseCall(name token) *term {
	f, known := functions[name.text]
	if !known {
		return p.fail(name.at, "there is no function %.40q; there are abs, sqrt, log, min, max, where and shift", name.text)
	}
	args := []*term{p.nested(p.parseOr)}
	for p.accept(",") {
		args = append(args, p.nested(p.parseOr))
	}
	switch {
	case !p.accept(")"):
		return p.unexpected(`an operator, "," or ")"`)
	case len(args) < f.least || len(args) > f.most:
		return p.fail(name.at, "%s has the wrong number of arguments, %d; write %s", name.text, len(args), f.usage)
	case f.op == Inside:
		return p.shift(name.at, args)
	case f.op == Min || f.op == Max:
		result := args[0]
		for _, arg := range args[1:] {
			result = apply(f.op, result, arg)
		}
		return result
	}
	return apply(f.op, args...)
}

func (p *parser) shift(at int, args []*term) *term {
	dx, okX := args[1].wholeWithin(MaxShift)
	dy, okY := args[2].wholeWithin(MaxShift)
	if !okX || !okY {
		return p.fail(at, "shift's dx and dy must be whole numbers from -%d to %[1]d", MaxShift)
	}
	return &term{op: Inside, args: []*term{args[0], args[3]}, dx: dx, dy: dy, at: at, truth: args[0].truth && args[3].truth}
}
