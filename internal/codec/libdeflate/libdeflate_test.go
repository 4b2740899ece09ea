//go:build cgo && linux

package libdeflate

import (
	"bytes"
	"compress/zlib"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func need(t testing.TB) {
	if !Installed() {
		fixture.Need(t, "libdeflate", errors.New("libdeflate.so.0 does not load"))
	}
}

// sample has runs and noise, so that its stream has both matches and literals.
func sample(size, level int) (plain, coded []byte) {
	random := rand.New(rand.NewPCG(uint64(size), 1))
	for len(plain) < size {
		plain = append(plain, bytes.Repeat([]byte{byte(random.IntN(40))}, 1+random.IntN(2)*random.IntN(30))...)
	}
	var out bytes.Buffer
	w, _ := zlib.NewWriterLevel(&out, level) // The levels are valid, and a buffer takes everything.
	_, _ = w.Write(plain[:size])
	_ = w.Close()
	return plain[:size], out.Bytes()
}

func TestOnlyAWholeStreamThatFitsInflates(t *testing.T) {
	need(t)
	for _, size := range []int{1, 300, 200_000} {
		for _, level := range []int{zlib.HuffmanOnly, zlib.NoCompression, zlib.BestSpeed, zlib.BestCompression} {
			plain, coded := sample(size, level)
			wrongSum := slices.Clone(coded)
			wrongSum[len(wrongSum)-1]++
			for name, test := range map[string]struct {
				coded []byte
				room  int
				ok    bool
			}{
				"as declared":      {coded, size, true},
				"with room left":   {coded, size + 9, true},
				"with padding":     {append(slices.Clone(coded), 0, 0, 0), size, true},
				"too long":         {coded, size - 1, false},
				"cut short":        {coded[:len(coded)-1], size, false},
				"a wrong checksum": {wrongSum, size, false},
				"nothing":          {nil, size, false},
			} {
				dst := make([]byte, test.room)
				if n, ok := Inflate(dst, test.coded); ok != test.ok || ok && !bytes.Equal(dst[:n], plain) {
					t.Errorf("%d bytes at level %d, %s: %d bytes, %v", size, level, name, n, ok)
				}
			}
		}
	}
}

func FuzzInflate(f *testing.F) {
	need(f)
	for _, level := range []int{zlib.NoCompression, zlib.BestSpeed} {
		_, coded := sample(600, level)
		f.Add(coded, uint16(600))
	}
	f.Fuzz(func(t *testing.T, coded []byte, room uint16) {
		guarded := append(make([]byte, room), 0xA5)
		n, ok := Inflate(guarded[:room], coded)
		if guarded[room] != 0xA5 {
			t.Fatal("it wrote beyond its room")
		}
		if r, err := zlib.NewReader(bytes.NewReader(coded)); ok && err == nil {
			if want, err := io.ReadAll(r); err == nil && !bytes.Equal(guarded[:n], want) {
				t.Fatal("the standard library gives other bytes")
			}
		}
	})
}
