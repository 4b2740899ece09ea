package raster

import (
	"fmt"
	"testing"
)

func TestValues(t *testing.T) {
	for _, c := range []struct {
		format     Format
		data, want string
	}{
		{Format{Depth: 8, Signed: true}, "\xFE\x7F", "[-2 127]"},
		{Format{Depth: 32}, "\xFF\xFF\xFF\xFF", "[4.294967295e+09]"},
		{Format{Depth: 16, Signed: true, Float: true}, "\x00\xC1\xFF\x7B\x01\x00\x00\xFC\x00\x7E", "[-2.5 65504 5.960464477539063e-08 -Inf NaN]"},
		{Format{Depth: 64, Signed: true, Float: true}, "\x00\x00\x00\x00\x00\x00\xF8\x3F", "[1.5]"},
	} {
		values := make([]float64, len(c.data)/c.format.SampleBytes())
		band := Band{Format: c.format, Width: len(values), Height: 1, Data: []byte(c.data)}
		if band.Values(0, 0, values); fmt.Sprint(values) != c.want {
			t.Errorf("%+v: got %v, want %s", c.format, values, c.want)
		}
	}
}
