package block

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// randomValues have at most depth bits. They run from sparse to dense, and some sets are mostly
// ones, which makes for stuffing.
func randomValues(r *rand.Rand, count, depth int) []int32 {
	values := make([]int32, count)
	sparseness, spread, ones := 1<<r.IntN(9)/2+1, 1+r.IntN(depth), r.IntN(4) == 0
	for i := range values {
		if r.IntN(sparseness) != 0 {
			continue
		}
		top := int32(1)<<(depth-r.IntN(spread)) - 1
		if values[i] = r.Int32() & top * int32(1-2*r.IntN(2)); ones && r.IntN(16) != 0 {
			values[i] = -top
		}
	}
	return values
}

func randomHT(r *rand.Rand) (Coding, []int32) {
	c := Coding{Passes: uint8(1 + r.IntN(3)), Style: Style(r.IntN(2)) * Causal}
	c.Width, c.Height = randomSize(r)
	reached := 2 + r.IntN(MaxBits-1)
	c.Skipped, c.Planes = uint8(reached)-min(c.Passes, 2), uint8(min(reached+r.IntN(2)*r.IntN(4), MaxBits))
	return c, randomValues(r, int(c.Width)*int(c.Height), 1+r.IntN(reached))
}

func TestHTGivesBackWhatWasEncoded(t *testing.T) {
	r, d := rand.New(rand.NewPCG(1, 2)), new(Decoder)
	for i := range 1500 {
		c, values := randomHT(r)
		segments, told := encodeHT(c, values, byte(i%2))
		got, status := decodeGuarded(t, d, c, segments...)
		if status != OK {
			t.Fatalf("%+v: %v", c, status)
		}
		sameValues(t, c, got, midpoints(c, told))
	}
}

// The sample in row 3 has one significant neighbour, in the next stripe.
func TestCausalSigPropIgnoresTheNextStripe(t *testing.T) {
	c := Coding{Width: 1, Height: 5, Passes: 1, Planes: 3, Skipped: 1}
	cleanup, _ := encodeHT(c, []int32{0, 0, 0, 0, 2}, 0)
	c.Passes = 2
	for style, want := range map[Style][]int32{0: {0, 0, 0, -1, 5}, Causal: {0, 0, 0, 0, 5}} {
		c.Style = style
		got, _ := decodeGuarded(t, new(Decoder), c, cleanup[0], []byte{0b11})
		sameValues(t, c, got, want)
	}
}

func TestHTStatuses(t *testing.T) {
	c := Coding{Width: 4, Height: 4, Passes: 1, Planes: 8, Skipped: 7}
	segments, _ := encodeHT(c, []int32{0: 255, 15: 1}, 0)
	withSuffixLength := func(size, length int) []byte {
		return append(make([]byte, size-2), byte(length&15), byte(length>>4))
	}
	for _, test := range []struct {
		name          string
		width, height uint16
		skipped       uint8
		cleanup       []byte
		want          Status
	}{
		{"bound at its limit", 4, 4, 7, segments[0], OK},
		{"bound above its limit", 4, 4, 6, segments[0], BadExponent},
		{"beyond the last column", 3, 4, 7, segments[0], SampleOutside},
		{"beyond the last row", 4, 3, 7, segments[0], SampleOutside},
		{"outside after a bad bound", 3, 3, 6, segments[0], SampleOutside},
		{"suffix too short", 4, 4, 7, withSuffixLength(9, 1), BadSuffixLength},
		{"suffix longer than the segment", 4, 4, 7, withSuffixLength(9, 10), BadSuffixLength},
		{"suffix too long", 4, 4, 7, withSuffixLength(5000, 4080), BadSuffixLength},
		{"shortest segment", 4, 4, 7, []byte{0xF2, 0}, OK},
	} {
		c.Width, c.Height, c.Skipped = test.width, test.height, test.skipped
		if _, status := decodeGuarded(t, new(Decoder), c, test.cleanup); status != test.want {
			t.Errorf("%s: %v, want: %v", test.name, status, test.want)
		}
	}
}

// survivesHT checks that a block's outcome owes nothing to those that d decoded before.
func survivesHT(t *testing.T, d *Decoder, c Coding, segments [][]byte) Status {
	t.Helper()
	want, wantStatus := decodeGuarded(t, new(Decoder), c, segments...)
	got, status := decodeGuarded(t, d, c, segments...)
	if status != wantStatus || status != OK && !status.Damaged() {
		t.Fatalf("%+v: %v; with a new decoder, %v", c, status, wantStatus)
	}
	if status == OK {
		sameValues(t, c, got, want)
	}
	return status
}

func TestHTSurvivesDamage(t *testing.T) {
	r, d := rand.New(rand.NewPCG(2, 2)), new(Decoder)
	seen := map[Status]int{}
	for range 600 {
		c, values := randomHT(r)
		segments, _ := encodeHT(c, values, 0)
		for i, s := range segments {
			copy(s[r.IntN(len(s)):], randomBytes(r, r.IntN(4)))
			if r.IntN(8) == 0 {
				segments[i] = slices.Concat(randomBytes(r, []int{30000, 500}[i]), s)
			}
		}
		seen[survivesHT(t, d, c, segments)]++
	}
	if len(seen) != 4 {
		t.Errorf("want every status of an HT block, got %v", seen)
	}
}

func FuzzHT(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 2))
	for shape := range uint16(9) {
		c := Coding{Passes: 3, Skipped: 20}
		c.Width, c.Height = legalSize(shape, shape, shape/2)
		segments, _ := encodeHT(c, randomValues(r, int(c.Width)*int(c.Height), 1+2*int(shape)), 0)
		f.Add(shape, shape, shape/2, uint8(shape), c.Skipped, uint8(0), segments[0], segments[1])
	}
	d := new(Decoder)
	f.Fuzz(func(t *testing.T, shape, width, height uint16, mode, skipped, shift uint8, cleanup, refinement []byte) {
		if len(cleanup) < 2 || len(cleanup) > 65534 || len(refinement) > 2046 {
			t.Skip("the parser refuses such lengths")
		}
		c := Coding{Passes: 1, Style: Style(mode) & Causal, Step: float32(mode >> 1 & 1), ROIShift: shift % 64}
		segments := [][]byte{cleanup}
		if len(refinement) > 0 {
			c.Passes, segments = 2+mode&1, append(segments, refinement)
		}
		c.Width, c.Height = legalSize(shape, width, height)
		c.Skipped = skipped % (MaxBits + 1 - min(c.Passes, 2))
		c.Planes = c.Skipped + min(c.Passes, 2) + mode>>4 + c.ROIShift
		survivesHT(t, d, c, segments)
	})
}
