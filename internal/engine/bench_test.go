package engine_test

import (
	"math/rand/v2"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
)

// BenchmarkArrays times scans alone: an array needs no decoding. Its bytes a second are pixels a second.
func BenchmarkArrays(b *testing.B) {
	const size = 2048
	shape := func(descr string) layout { return layout{descr: descr, width: size, height: size, bands: 1} }
	words := arrayScene(shape("<u2"), func(_, _, _ int) uint16 { return uint16(rand.N(4096)) })
	singles := arrayScene(shape("<f4"), func(_, _, _ int) float32 { return float32(rand.NormFloat64()) })
	doubles := arrayScene(shape("<f8"), func(_, _, _ int) float64 { return rand.NormFloat64() })
	for _, c := range []struct {
		name     string
		scene    *scene
		question string
	}{
		{"uint16 nodata", words, `{"nodata":0}`}, {"uint16 percentiles", words, `{"nodata":0,"percentiles":[2,50,98],"bins":256}`},
		{"uint16 grid", words, `{"grid":[32,32]}`}, {"uint16 expression", words, `{"expression":"(b1-shift(b1,1,0,0))/(b1+1)"}`},
		{"float32", singles, `null`}, {"float32 percentiles", singles, `{"percentiles":[2,50,98],"bins":256}`}, {"float64", doubles, `null`},
	} {
		for _, backend := range []engine.Backend{engine.CPU, engine.GPU} {
			b.Run(string(backend)+"/"+c.name, func(b *testing.B) {
				requests := []engine.Request{{Input: c.scene.Input, Backend: backend, Analysis: questionOf(b, c.question)}}
				run := func() {
					if err := sharedEngine().Run(b.Context(), sharedEngine().Prepare(requests...))[0].Err; err != nil {
						b.Fatal(err)
					}
				}
				run()
				b.SetBytes(size * size)
				for b.Loop() {
					run()
				}
			})
		}
	}
}
