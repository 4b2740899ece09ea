package cpu

// wavelet97 is the irreversible filter (T.800 F.3.8.2).
var wavelet97 = filter{lag: 3, across: across97, down: down97, halve: halveFloats}

// The lifting parameters of T.800 table F.4.
const (
	alpha = -1.586134342059924
	beta  = -0.052980118572961
	gamma = 0.882911075530934
	delta = 0.443506852043971
	gain  = 1.230174104914001 // K
)

// times rounds its product. That keeps the compiler from fusing it with a sum, so that every
// processor gives the same bits.
func times(v, factor float32) float32 { return float32(v * factor) }

// lift97 is one step. Its results are the latest values of the scaled high band and of the first
// three lifting steps, which the next step takes, and then the odd sample before the last of them.
func lift97(low, high, last0, last1, last2, last3 float32) (next0, next1, next2, next3, odd float32) {
	next0 = times(high, 1/gain)
	next1 = times(low, gain) - times(last0+next0, delta)
	next2 = last0 - times(last1+next1, gamma)
	next3 = last1 - times(last2+next2, beta)
	return next0, next1, next2, next3, last2 - times(last3+next3, alpha)
}

func across97(lowWords, highWords, outWords []int32) {
	low, out := floats(lowWords), floats(outWords)
	high := floats(highWords)[:len(low)]
	var s0, s1, s2, s3 float32
	for i, l := range low {
		pair := out[2*i : 2*i+2 : 2*i+2]
		s0, s1, s2, s3, pair[0] = lift97(l, high[i], s0, s1, s2, s3)
		pair[1] = s3
	}
}

func down97(state *filterState, lowWords, highWords, oddWords, evenWords []int32) {
	low := floats(lowWords)
	n := len(low)
	high, odd := floats(highWords)[:n], floats(oddWords)[:n]
	s0, s1, s2, s3 := floats(state.place(0, n))[:n], floats(state.place(1, n))[:n], floats(state.place(2, n))[:n], floats(state.place(3, n))[:n]
	for x, l := range low {
		s0[x], s1[x], s2[x], s3[x], odd[x] = lift97(l, high[x], s0[x], s1[x], s2[x], s3[x])
	}
	copy(floats(evenWords), s3)
}

func halveFloats(words []int32) {
	values := floats(words)
	for i := range values {
		values[i] /= 2
	}
}
