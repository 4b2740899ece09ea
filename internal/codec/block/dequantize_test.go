package block

import (
	"math"
	"testing"
)

func TestDequantize(t *testing.T) {
	for _, test := range []struct {
		name                   string
		planes, reached, shift int
		halves, integer        int32
		steps                  float32
	}{
		{"zero", 8, 5, 0, 0, 0, 0},
		{"complete", 8, 8, 0, 2*37 + 1, 37, 37.5},
		{"one plane missing", 8, 7, 0, 2*37 + 1, 75, 75},
		{"three planes missing", 8, 5, 0, 2*5 + 1, 44, 44},
		{"not reached by the last pass", 8, 8, 0, 2 * (2*37 + 1), 75, 75},
		{"deepest", 30, 30, 0, 1<<31 - 1, 1<<30 - 1, 1 << 30},
		{"zero beside a region", 16, 3, 8, 0, 0, 0},
		{"largest background", 16, 16, 8, 2*255 + 1, 255, 255.5},
		{"coarse background", 16, 13, 8, 2*31 + 1, 252, 252},
		{"smallest region", 16, 16, 8, 2*256 + 1, 1, 1.5},
		{"region with surplus bits", 16, 11, 8, 2*(37<<3|6) + 1, 37, 37.5},
		{"complete region", 16, 8, 8, 2*37 + 1, 37, 37.5},
		{"coarse region", 16, 5, 8, 2*5 + 1, 44, 44},
		{"shift beyond a word", 48, 8, 40, 2*37 + 1, 37, 37.5},
	} {
		for _, sign := range []int32{1, -1} {
			c := Coding{Width: 1, Height: 1, Planes: uint8(test.planes), ROIShift: uint8(test.shift)}
			halves, out := grid{[]int32{sign * test.halves}, 1}, grid{[]int32{guard}, 1}
			dequantize(&c, test.reached, halves, out, hasVectors)
			if got, want := out.values[0], sign*test.integer; got != want {
				t.Errorf("%s, reversible: got %d, want %d", test.name, got, want)
			}
			c.Step = 0.25
			dequantize(&c, test.reached, halves, out, hasVectors)
			if got, want := math.Float32frombits(uint32(out.values[0])), float32(sign)*test.steps/4; got != want {
				t.Errorf("%s, irreversible: got %v, want %v", test.name, got, want)
			}
		}
	}
}
