package cpu

// wavelet53 is the reversible filter (T.800 F.3.8.1).
var wavelet53 = filter{lag: 1, across: across53, down: down53, halve: halveIntegers}

func across53(low, high, out []int32) {
	high = high[:len(low)]
	var lastHigh, lastEven int32
	for i, l := range low {
		h := high[i]
		even := l - (lastHigh+h+2)>>2
		pair := out[2*i : 2*i+2 : 2*i+2]
		pair[0], pair[1] = lastHigh+(lastEven+even)>>1, even
		lastHigh, lastEven = h, even
	}
}

func down53(state *filterState, low, high, odd, even []int32) {
	n := len(low)
	high, odd, even = high[:n], odd[:n], even[:n]
	lastHigh, lastEven := state.place(0, n), state.place(1, n)
	for x, l := range low {
		h := lastHigh[x]
		e := l - (h+high[x]+2)>>2
		odd[x] = h + (lastEven[x]+e)>>1
		lastEven[x] = e
	}
	copy(lastHigh, high)
	copy(even, lastEven)
}

// halveIntegers rounds towards zero, as other decoders do. Only a lossy stream has odd values here.
func halveIntegers(values []int32) {
	for i := range values {
		values[i] /= 2
	}
}
