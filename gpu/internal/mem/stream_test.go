package mem

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestStreamIsCopy(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	from := make([]byte, 2048)
	for i := range from {
		from[i] = byte(random.Uint32() | 1)
	}
	for range 2000 {
		part, at := from[random.IntN(64):][:random.IntN(1500)], random.IntN(128)
		got, want := make([]byte, len(from)), make([]byte, len(from))
		Stream(got[at:], part)
		copy(want[at:], part)
		if !bytes.Equal(got, want) {
			t.Fatalf("%d bytes to offset %d differ from a copy", len(part), at)
		}
	}
}
