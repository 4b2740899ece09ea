package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/asmgen/emit"
)

// lifting emits a step of a filter in every lane. It hands each value that the next step needs to
// exchange, which returns what the step before had in that place.
type lifting func(low, high VecVirtual, exchange func(place int, next VecVirtual) (last VecVirtual)) (odd, even VecVirtual)

func lift53(low, high VecVirtual, exchange func(int, VecVirtual) VecVirtual) (odd, even VecVirtual) {
	lastHigh := exchange(0, high)
	even = Do(VPSUBD, low, Do(VPSRAD, Do(VPADDD, Do(VPADDD, lastHigh, high), Every(2)), U8(2)))
	lastEven := exchange(1, even)
	return Do(VPADDD, lastHigh, Do(VPSRAD, Do(VPADDD, lastEven, even), U8(1))), even
}

// The lifting parameters of T.800 table F.4.
const (
	alpha = -1.586134342059924
	beta  = -0.052980118572961
	gamma = 0.882911075530934
	delta = 0.443506852043971
	gain  = 1.230174104914001
)

func lift97(low, high VecVirtual, exchange func(int, VecVirtual) VecVirtual) (odd, even VecVirtual) {
	centre, next := times(low, gain), times(high, 1/gain)
	for place, weight := range []float32{delta, gamma, beta, alpha} {
		last := exchange(place, next)
		even = next
		centre, next = last, Do(VSUBPS, centre, times(Do(VADDPS, last, next), weight))
	}
	return next, even
}

// across runs eight steps of a row at once. The step before a lane's is in the lane below:
//
//	next    n0 n1 n2 n3 n4 n5 n6 n7
//	last    c  n0 n1 n2 n3 n4 n5 n6    c is the n7 of the vector before, and at first 0
func across(name string, places int, lift lifting) {
	TEXT(name, NOSPLIT, "func(low, high, out []int32, ahead *[2]*int32)")
	low, high, out := Base("low"), Base("high"), Base("out")
	ahead := Dereference(Param("ahead"))
	soon := []Register{Load(ahead.Index(0), GP64()), Load(ahead.Index(1), GP64())}
	rotation := Read(Table("rotation", 7, 0, 1, 2, 3, 4, 5, 6))
	carries := make([]VecVirtual, places)
	for i := range carries {
		carries[i] = Zero()
	}
	eachVector("low", func(x Register) {
		for _, row := range soon {
			PREFETCHT1(word(row, x))
		}
		first, second := Interleave(lift(Read(word(low, x)), Read(word(high, x)), func(place int, next VecVirtual) VecVirtual {
			rotated, last := Do(VPERMD, rotation, next), YMM()
			VPBLENDD(U8(1), carries[place], rotated, last)
			VMOVDQA(rotated, carries[place])
			return last
		}))
		pairs := Mem{Base: out, Index: x, Scale: 8}
		VMOVDQU(first, pairs)
		VMOVDQU(second, pairs.Offset(4*Lanes))
	})
	Leave()
}

// down runs one step of eight columns at once. The step before is in the rows of state.
func down(name string, places int, lift lifting) {
	TEXT(name, NOSPLIT, "func(state *int32, stride int, low, high, odd, even []int32)")
	low, high, oddRow, evenRow := Base("low"), Base("high"), Base("odd"), Base("even")
	state, stride := []Register{Load(Param("state"), GP64())}, Load(Param("stride"), GP64())
	for i := range places - 1 {
		state = append(state, GP64())
		LEAQ(word(state[i], stride), state[i+1])
	}
	eachVector("low", func(x Register) {
		odd, even := lift(Read(word(low, x)), Read(word(high, x)), func(place int, next VecVirtual) VecVirtual {
			last := Read(word(state[place], x))
			VMOVDQU(next, word(state[place], x))
			return last
		})
		VMOVDQU(odd, word(oddRow, x))
		VMOVDQU(even, word(evenRow, x))
	})
	Leave()
}
