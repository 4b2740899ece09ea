package block

import (
	"math/rand/v2"
	"slices"
	"testing"
)

const guard = 0x5A5A5A5A

// decodeGuarded decodes into the middle of a larger plane, and fails if anything else there, or
// the coded bytes, changed.
func decodeGuarded(t testing.TB, d *Decoder, c Coding, segments ...[]byte) ([]int32, Status) {
	t.Helper()
	const margin = 3
	width, height := int(c.Width), int(c.Height)
	stride := width + 2*margin
	plane := slices.Repeat([]int32{guard}, stride*(height+2*margin))
	data, lengths := join(segments)
	status := d.Decode(&c, data, lengths, plane[margin*stride+margin:], stride)
	if !slices.Equal(data, slices.Concat(segments...)) {
		t.Fatalf("%+v: the coded bytes changed", c)
	}
	var values []int32
	for i, v := range plane {
		if x, y := i%stride-margin, i/stride-margin; x >= 0 && x < width && y >= 0 && y < height {
			values = append(values, v)
		} else if v != guard {
			t.Fatalf("%+v: wrote at (%d, %d)", c, x, y)
		}
	}
	return values, status
}

func join(segments [][]byte) (data []byte, lengths []uint32) {
	for _, s := range segments {
		lengths = append(lengths, uint32(len(s)))
	}
	return slices.Clip(slices.Concat(segments...)), lengths
}

func sameValues(t testing.TB, c Coding, got, want []int32) {
	t.Helper()
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("%+v: (%d, %d) is %d, want %d", c, i%int(c.Width), i/int(c.Width), got[i], want[i])
		}
	}
}

// legalSize turns any three numbers into the size of a block within a nominal one.
func legalSize(shape, width, height uint16) (w, h uint16) {
	nominal := uint16(4) << (shape % 9)
	return nominal - width%nominal, maxSamples/nominal - height%(maxSamples/nominal)
}

// randomSize favours the whole nominal blocks and the tiny ones.
func randomSize(r *rand.Rand) (w, h uint16) {
	shape := uint16(r.Uint32())
	switch r.IntN(4) {
	case 0:
		return legalSize(shape, 0, 0)
	case 1:
		return legalSize(shape, uint16(r.Uint32()), uint16(r.Uint32()))
	}
	return uint16(1 + r.IntN(19)), uint16(1 + r.IntN(11))
}

// randomBytes is rich in the values that stuffing treats specially, for some seeds.
func randomBytes(r *rand.Rand, n int) []byte {
	special := []byte{0xFF, 0xFF, 0x7F, 0x80, 0x8F, 0x90, 0}
	data, rarity := make([]byte, n), 2<<r.IntN(8)
	for i := range data {
		if data[i] = byte(r.Uint32()); r.IntN(rarity) == 0 {
			data[i] = special[r.IntN(len(special))]
		}
	}
	return data
}

// sample is what the passes have told of one coefficient.
type sample struct {
	magnitude int64
	negative  bool
	planes    int // Nb
}

// midpoints reconstructs reversible coefficients.
func midpoints(c Coding, samples []sample) []int32 {
	values := make([]int32, len(samples))
	for i, s := range samples {
		if missing := int(c.Planes) - s.planes; s.magnitude != 0 {
			values[i] = int32(s.magnitude<<missing + 1<<missing/2)
		}
		if s.negative {
			values[i] = -values[i]
		}
	}
	return values
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
