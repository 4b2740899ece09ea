package expr

import "math"

// Source gives an Evaluator the samples round a run of pixels.
type Source interface {
	// Load fills dst with an input's stored values at the run less (dx, dy), and NaN where they are masked.
	Load(dst []float32, input, dx, dy int)
	// Inside fills dst with 1 where the run less (dx, dy) lies within the image, and 0 elsewhere.
	Inside(dst []float32, dx, dy int)
}

// Evaluator runs programs on the host, a step at a time over a run of pixels. The zero value is ready.
type Evaluator struct{ rows []float32 }

// Run gives the results for a run of n pixels, with NaN for the invalid ones. They last until the next Run.
func (e *Evaluator) Run(program Program, n int, source Source) []float32 {
	if len(e.rows) < n*len(program) {
		e.rows = make([]float32, n*len(program))
	}
	row := func(step int) []float32 { return e.rows[step*n:][:n] }
	for i, step := range program {
		switch dst := row(i); step.Op {
		case Constant:
			fill(dst, step.Value)
		case Load:
			source.Load(dst, step.A, step.DX, step.DY)
			done := scaleVectors(dst, step.Value, step.Offset)
			scale(dst[done:], step.Value, step.Offset)
		case Inside:
			source.Inside(dst, step.DX, step.DY)
		case Lookup:
			for x, v := range row(step.A) {
				if dst[x] = v; isFinite(v) {
					dst[x] = finiteOrNaN(step.Table.At(float64(v)))
				}
			}
		default:
			done := computeVectors(step.Op, dst, row(step.A), row(step.B))
			compute(step.Op, dst[done:], row(step.A)[done:], row(step.B)[done:], row(step.C)[done:])
		}
	}
	return row(len(program) - 1)
}

// fill doubles what it has filled, since a copy is several times as fast as a loop.
func fill(row []float32, v float32) {
	for done := copy(row, []float32{v}); done < len(row); {
		done += copy(row[done:], row[:done])
	}
}

func scale(row []float32, factor, offset float32) {
	for x, v := range row {
		row[x] = finiteOrNaN(float32(v*factor) + offset) // The conversion forbids a fused multiply-add.
	}
}

type float interface{ float32 | float64 }

func isFinite(v float32) bool { return math.Abs(float64(v)) <= math.MaxFloat32 }

// finiteOrNaN rests on infinity times 0 being NaN.
func finiteOrNaN[F float](v F) F { return v + v*0 }

// truthOf is NaN if either operand is.
func truthOf[F float](is bool, a, b F) F {
	invalid := F(math.Abs(float64(a*0 + b*0)))
	if is {
		return 1 + invalid
	}
	return invalid
}

// compute applies an operation to operands that are finite or NaN, and gives the same.
func compute[F float](op Op, dst, a, b, c []F) {
	switch {
	case op == Where:
		choose(dst, a, b, c)
	case op >= Less:
		test(op, dst, a[:len(dst)], b[:len(dst)])
	case op >= Add:
		calculate(op, dst, a[:len(dst)], b[:len(dst)])
	default:
		transform(op, dst, a[:len(dst)])
	}
}

func choose[F float](dst, condition, a, b []F) {
	for x, v := range condition {
		if v != 0 {
			dst[x] = a[x] + v*0
		} else {
			dst[x] = b[x]
		}
	}
}

func transform[F float](op Op, dst, a []F) {
	switch op {
	case Negate:
		for x, v := range a {
			dst[x] = -v
		}
	case Not:
		for x, v := range a {
			dst[x] = truthOf(v == 0, v, 0)
		}
	case Abs:
		for x, v := range a {
			dst[x] = F(math.Abs(float64(v)))
		}
	case Sqrt:
		for x, v := range a {
			dst[x] = F(math.Sqrt(float64(v)))
		}
	case Log:
		for x, v := range a {
			dst[x] = finiteOrNaN(F(math.Log(float64(v))))
		}
	}
}

func calculate[F float](op Op, dst, a, b []F) {
	switch op {
	case Add:
		for x := range dst {
			dst[x] = finiteOrNaN(a[x] + b[x])
		}
	case Subtract:
		for x := range dst {
			dst[x] = finiteOrNaN(a[x] - b[x])
		}
	case Multiply:
		for x := range dst {
			dst[x] = finiteOrNaN(F(a[x] * b[x])) //nolint:unconvert // it keeps the product from fusing with an addition
		}
	case Divide:
		for x := range dst {
			dst[x] = finiteOrNaN(a[x] / b[x])
		}
	case Min:
		for x := range dst {
			dst[x] = min(a[x], b[x])
		}
	case Max:
		for x := range dst {
			dst[x] = max(a[x], b[x])
		}
	}
}

func test[F float](op Op, dst, a, b []F) {
	switch op {
	case Less:
		for x := range dst {
			dst[x] = truthOf(a[x] < b[x], a[x], b[x])
		}
	case LessOrEqual:
		for x := range dst {
			dst[x] = truthOf(a[x] <= b[x], a[x], b[x])
		}
	case Equal:
		for x := range dst {
			dst[x] = truthOf(a[x] == b[x], a[x], b[x])
		}
	case NotEqual:
		for x := range dst {
			dst[x] = truthOf(a[x] != b[x], a[x], b[x])
		}
	case And:
		for x := range dst {
			dst[x] = truthOf(a[x] != 0 && b[x] != 0, a[x], b[x])
		}
	case Or:
		for x := range dst {
			dst[x] = truthOf(a[x] != 0 || b[x] != 0, a[x], b[x])
		}
	}
}
