package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

// filter is a wavelet's synthesis. It works in place, since avo cannot fit so many short-lived
// vectors into sixteen registers.
type filter struct {
	scale func(low, high VecVirtual)
	add   func(...Op)
	steps []liftingStep
}

// liftingStep updates a centre from the sum of its neighbours, which it may change.
type liftingStep func(centre, sum VecVirtual)

var filter53 = filter{scale: func(_, _ VecVirtual) {}, add: VPADDD, steps: []liftingStep{
	func(centre, sum VecVirtual) {
		VPADDD(Every(2), sum, sum)
		VPSRAD(U8(2), sum, sum)
		VPSUBD(sum, centre, centre)
	},
	func(centre, sum VecVirtual) {
		VPSRAD(U8(1), sum, sum)
		VPADDD(sum, centre, centre)
	},
}}

// The lifting parameters of T.800 table F.4.
const (
	alpha = -1.586134342059924
	beta  = -0.052980118572961
	gamma = 0.882911075530934
	delta = 0.443506852043971
	gain  = 1.230174104914001
)

var filter97 = filter{scale: scale97, add: VADDPS, steps: []liftingStep{less(delta), less(gamma), less(beta), less(alpha)}}

func scale97(low, high VecVirtual) {
	VMULPS(EveryFloat(gain), low, low)
	VMULPS(EveryFloat(1/gain), high, high)
}

func less(weight float32) liftingStep {
	return func(centre, sum VecVirtual) {
		VMULPS(EveryFloat(weight), sum, sum)
		VSUBPS(sum, centre, centre)
	}
}

// pair is the low and high values of a step in every lane, and after the filter the odd and even ones.
type pair [2]VecVirtual

// lift filters several pairs in turns, since each is one long chain of dependent instructions.
// It hands each value that the next step needs to exchange, which sets last to what the step before had there.
func (k *sweepKernel) lift(pairs []pair, exchange func(i, place int, next, last VecVirtual)) {
	for _, p := range pairs {
		k.scale(p[0], p[1])
	}
	for place, step := range k.steps {
		for i, p := range pairs {
			centre, next, last := p[0], p[1], k.spare
			exchange(i, place, next, last)
			k.add(next, last, k.sum)
			step(centre, k.sum)
			if place == len(k.steps)-1 {
				pairs[i] = pair{centre, next}
			} else {
				pairs[i], k.spare = pair{last, centre}, next
			}
		}
	}
}

const (
	groupBytes = 16
	lineGroups = 4 // the groups of a cache line
)

// sweepKernel runs a step down, with the sweeps across both of its rows, on groups of four steps.
// Each half of a vector serves one row, so the step before a lane's is in the same half:
//
//	low     | LL0 LL1 LL2 LL3 | LH0 LH1 LH2 LH3 |
//	high    | HL0 HL1 HL2 HL3 | HH0 HH1 HH2 HH3 |
//	next    | a0  a1  a2  a3  | b0  b1  b2  b3  |
//	last    | a'  a0  a1  a2  | b'  b0  b1  b2  |   a' and b' end the group before, and are at first 0
//
// That gives eight columns of each row, which take the step down without leaving the registers.
type sweepKernel struct {
	filter
	pairs            [lineGroups]pair
	spare, sum       VecVirtual
	before           []VecVirtual // by place: next, in the group before
	x                GPVirtual    // groupBytes times the group's index
	state, odd, even GPVirtual
}

func sweep(name string, f filter) {
	TEXT(name, NOSPLIT, "func(s *byte, state, odd, even *int32)")
	s := Parameter("s")
	k := sweepKernel{filter: f, x: Value(U32(0)), state: Parameter("state"), odd: Parameter("odd"), even: Parameter("even")}
	k.spare, k.sum = YMM(), YMM()
	for i := range k.pairs {
		k.pairs[i] = pair{YMM(), YMM()}
	}
	for range f.steps {
		k.before = append(k.before, Zero())
	}
	perSubband := func(name string, o int) Mem { return Field(s, "sweep_"+name).Offset(8 * o) }
	var rows [4]GPVirtual
	for o := range rows {
		rows[o] = Value(perSubband("rows", o))
	}
	moveRows := func(instruction func(a, b Op)) {
		for o, row := range rows {
			instruction(perSubband("runOffsets", o), row)
		}
	}
	edge := Value(Field(s, "sweep_edges"))

	Label("group")
	CMPQ(k.x, Field(s, "sweep_runStart"))
	JNE(LabelRef("edge"))
	moveRows(ADDQ)
	inRun := func(i, o int, into VecVirtual) {
		at := func(o int) Mem { return Mem{Base: rows[o], Index: k.x, Scale: 1, Disp: i * groupBytes} }
		readHalves(at(o), at(2+o), into)
	}
	Label("run")
	CMPQ(Address(Mem{Base: k.x, Disp: lineGroups * groupBytes}), Field(s, "sweep_runEnd"))
	JA(LabelRef("single"))
	for o := range rows {
		PREFETCHT1(Mem{Base: Value(perSubband("ahead", o)), Index: k.x, Scale: 1})
	}
	k.groups(lineGroups, inRun)
	JMP(LabelRef("more"))
	Label("single")
	k.groups(1, inRun)
	Label("more")
	CMPQ(k.x, Field(s, "sweep_runEnd"))
	JB(LabelRef("run"))
	moveRows(SUBQ)

	Label("edge")
	CMPQ(k.x, Field(s, "sweep_end"))
	JAE(LabelRef("done"))
	k.groups(1, func(_, o int, into VecVirtual) {
		window := func(o int) Mem { return Word(rows[o], Value(Field(edge, "edgeGroup_first").Offset(8*o))) }
		readHalves(window(o), window(2+o), into)
		VPERMILPS(Field(edge, "edgeGroup_order").Offset(VectorBytes*o), into, into)
	})
	LEAQ(Field(edge, "edgeGroup__size"), edge)
	JMP(LabelRef("group"))
	Label("done")
	Leave()
}

func readHalves(lower, upper Mem, into VecVirtual) {
	VMOVDQU(lower, into.AsX())
	VINSERTI128(U8(1), upper, into, into)
}

// groups has read fetch the low values of group i, with o = 0, and then the high ones.
func (k *sweepKernel) groups(count int, read func(i, o int, into VecVirtual)) {
	pairs := k.pairs[:count]
	for i, p := range pairs {
		read(i, 0, p[0])
		read(i, 1, p[1])
	}
	k.lift(pairs, func(_, place int, next, last VecVirtual) {
		VPALIGNR(U8(12), k.before[place], next, last)
		VMOVDQA(next, k.before[place])
	})
	for _, p := range pairs {
		left, right := k.spare, k.sum
		VPUNPCKLDQ(p[1], p[0], left)
		VPUNPCKHDQ(p[1], p[0], right)
		VINSERTI128(U8(1), right.AsX(), left, p[0])
		VEXTRACTI128(U8(1), left, p[1].AsX())
		VPBLENDD(U8(0xF0), right, p[1], p[1])
	}
	places := len(k.steps)
	k.lift(pairs, func(i, place int, next, last VecVirtual) {
		kept := Mem{Base: k.state, Index: k.x, Scale: uint8(2 * places), Disp: VectorBytes * (i*places + place)}
		VMOVDQU(kept, last)
		VMOVDQU(next, kept)
	})
	for i, p := range pairs {
		for parity, row := range []Register{k.odd, k.even} {
			VMOVDQU(p[parity], Mem{Base: row, Index: k.x, Scale: 2, Disp: i * VectorBytes})
		}
	}
	ADDQ(U8(count*groupBytes), k.x)
}
