// Package expr parses band maths, and compiles it to a flat program that either backend can run.
package expr

import "github.com/subband-dev/subband/internal/raster"

// Op is what a Step computes. Values are float32, and truth is 1 or 0; any value but 0 is true.
//
// A step also has a validity. It is invalid if an operand that it uses is, or if its value would not be
// finite: a division by zero, the log or root of too small a number, an overflow. Where uses only its
// condition and the branch that it takes. An invalid result leaves the pixel out.
type Op uint8

// A, B and C are the operands, in order.
const (
	Constant Op = iota // Value
	Load               // input A at the position less (DX, DY), times Value, plus Offset; invalid where the input is masked or not finite
	Inside             // whether the position less (DX, DY) lies within the image
	Lookup             // the entry of Table at A, or the nearest one

	Negate
	Not
	Abs
	Sqrt
	Log // natural

	Add
	Subtract
	Multiply
	Divide
	Min
	Max
	Less
	LessOrEqual
	Equal
	NotEqual
	And
	Or

	Where // B if A, else C
)

// Step's operands are indexes of earlier steps, except for Load's.
type Step struct {
	Op            Op
	A, B, C       int
	Value, Offset float32
	DX, DY        int
	Table         *raster.LUT
}

// Program's result is its last step. A shift has become offsets in Loads, under a Where on Inside, so a
// Load beyond the image may give anything.
type Program []Step
