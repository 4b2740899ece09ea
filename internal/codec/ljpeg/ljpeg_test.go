package ljpeg

import (
	"errors"
	"image"
	"slices"
	"strings"
	"testing"
)

// DCMTK's files, in package container, try every predictor. These streams have what it does not write.

func segment(marker byte, body ...byte) []byte {
	return append([]byte{0xFF, marker, 0, byte(2 + len(body))}, body...)
}

// header declares two columns and two rows of 8 bits. Its table has the codes 0, 10, 110 and 1110 for the categories 0, 1, 2 and 16.
func header(components byte) []byte {
	frame := []byte{8, 0, 2, 0, 2, components}
	for id := range components {
		frame = append(frame, id+1, 0x11, 0)
	}
	table := slices.Concat([]byte{0, 1, 1, 1, 1}, make([]byte, 12), []byte{0, 1, 2, 16})
	return slices.Concat([]byte{0xFF, soi}, segment(sof3, frame...), segment(dht, table...))
}

func scanOf(id byte, coded ...byte) []byte { return append(segment(sos, 1, id, 0, 1, 0, 0), coded...) }

var (
	end = []byte{0xFF, eoi}
	// The differences are 1, -3, and then 0, 0.
	plain     = slices.Concat(header(1), scanOf(1, 0b101_110_00, 0b0_0_111111), end)
	restarted = slices.Concat(header(1), segment(dri, 0, 2), scanOf(1, 0b101_110_00), []byte{0xFF, 0xFF, rst0, 0b0_0_111111}, end)
	twoScans  = slices.Concat(header(2), scanOf(2, 0b101_110_00, 0b0_0_111111), scanOf(1, 0b0000_1111), end)
)

func TestScansAndRestarts(t *testing.T) {
	for name, c := range map[string]struct{ data, want []byte }{
		"plain":       {plain, []byte{129, 126, 129, 129}},
		"without EOI": {plain[:len(plain)-2], []byte{129, 126, 129, 129}},
		"restarted":   {restarted, []byte{129, 126, 128, 128}},
		"two scans":   {twoScans, []byte{128, 129, 128, 126, 128, 129, 128, 129}},
	} {
		got := make([]byte, len(c.want))
		if err := Decode(got, 1, image.Pt(2, 2), len(got)/4, c.data); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}

func TestDamageIsRefused(t *testing.T) {
	decode := func(data []byte) error { return Decode(make([]byte, 4), 1, image.Pt(2, 2), 1, data) }
	for n := range len(plain) - 2 {
		if err := decode(plain[:n]); !errors.Is(err, errShort) {
			t.Errorf("cut to %d bytes: %v", n, err)
		}
	}
	for cause, data := range map[string][]byte{
		"not in its Huffman table": slices.Concat(header(1), scanOf(1, 0xF0, 0, 0, 0), end),
		"after its last sample":    slices.Concat(header(1), scanOf(1, make([]byte, 9)...), end),
		"restart marker":           slices.Concat(header(1), segment(dri, 0, 2), scanOf(1, 0b101_110_00), []byte{0xFF, rst0 + 1, 0}, end),
		"scan header":              slices.Concat(header(1), scanOf(7, 0), end),
		"with 2 components":        twoScans,
	} {
		if err := decode(data); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range [][]byte{plain, restarted, twoScans} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		frame, err := ReadFrame(data)
		samples := frame.Size.X * frame.Size.Y * frame.Components
		if err != nil || samples == 0 || samples > 1<<16 {
			return
		}
		if Decode(make([]byte, 2*samples), 2, frame.Size, frame.Components, data) == nil && samples > 8*len(data) {
			t.Errorf("%d bytes gave %d samples, and each takes a bit at least", len(data), samples)
		}
	})
}
