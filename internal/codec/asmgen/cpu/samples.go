package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	. "github.com/subband-dev/subband/internal/codec/asmgen/emit"
)

// finish turns rows into samples: one, or with a colour transform three.
func finish(name string, toInteger func(VecVirtual) VecVirtual, invert func(luma, blue, red VecVirtual) [3]VecVirtual) {
	names := []string{"y", "cb", "cr"}
	if invert == nil {
		names = []string{"row"}
	}
	TEXT(name, NOSPLIT, "func("+strings.Join(names, ", ")+" []int32, r *byte)")
	type component struct {
		row                    Register
		lowest, highest, shift VecVirtual
	}
	ranges, components := Parameter("r"), make([]component, len(names))
	for i, row := range names {
		limit := func(name string) VecVirtual {
			return Broadcast(Field(ranges, fmt.Sprintf("(%d*sampleRange__size+sampleRange_%s)", i, name)))
		}
		components[i] = component{Base(row), limit("lowest"), limit("highest"), limit("shift")}
	}
	EachVector(names[0], func(x Register) {
		var values [3]VecVirtual
		for i, c := range components {
			values[i] = Read(Word(c.row, x))
		}
		if invert != nil {
			values = invert(values[0], values[1], values[2])
		}
		for i, c := range components {
			v := toInteger(values[i])
			VPMAXSD(c.lowest, v, v)
			VPMINSD(c.highest, v, v)
			VPADDD(c.shift, v, v)
			VMOVDQU(v, Word(c.row, x))
		}
	})
	Leave()
}

func unchanged(v VecVirtual) VecVirtual { return v }

func invertRCT(luma, blue, red VecVirtual) [3]VecVirtual {
	green := Do(VPSUBD, luma, Do(VPSRAD, Do(VPADDD, blue, red), U8(2)))
	return [3]VecVirtual{Do(VPADDD, red, green), green, Do(VPADDD, blue, green)}
}

func invertICT(luma, blue, red VecVirtual) [3]VecVirtual {
	return [3]VecVirtual{
		Do(VADDPS, luma, times(red, 1.402)),
		Do(VSUBPS, Do(VSUBPS, luma, times(blue, 0.34413)), times(red, 0.71414)),
		Do(VADDPS, luma, times(blue, 1.772)),
	}
}

// round relies on the conversion giving the lowest integer for all that is out of range, and on
// the minimum being its second operand when that is NaN.
func round(v VecVirtual) VecVirtual {
	rounded := YMM()
	VCVTPS2DQ(Do(VMINPS, Read(EveryFloat(1<<30)), v), rounded)
	return rounded
}

// reduce keeps the sum in 32-bit lanes and the squares in 64-bit ones. Both may wrap.
func reduce() {
	TEXT("reduceAVX2", NOSPLIT, "func(row []int32) (lowest, highest, sum int32, squares uint64)")
	row := Base("row")
	lowest, highest, sum, squares := Read(Every(1<<31-1)), Read(Every(1<<31)), Zero(), Zero()
	EachVector("row", func(x Register) {
		v, odd := Read(Word(row, x)), YMM()
		VMOVSHDUP(Word(row, x), odd)
		VPMINSD(v, lowest, lowest)
		VPMAXSD(v, highest, highest)
		VPADDD(v, sum, sum)
		VPADDQ(Do(VPADDQ, Do(VPMULDQ, v, v), Do(VPMULDQ, odd, odd)), squares, squares)
	})
	Store(fold(VPMINSD, lowest, 4).As32(), Return("lowest"))
	Store(fold(VPMAXSD, highest, 4).As32(), Return("highest"))
	Store(fold(VPADDD, sum, 4).As32(), Return("sum"))
	Store(fold(VPADDQ, squares, 8), Return("squares"))
	Leave()
}

// fold combines all the lanes of v, which have so many bytes each.
func fold(combine func(...Op), v VecVirtual, laneBytes int) GPVirtual {
	upper, result := XMM(), GP64()
	VEXTRACTI128(U8(1), v, upper)
	combine(upper, v.AsX(), v.AsX())
	for bytes := 8; bytes >= laneBytes; bytes /= 2 {
		VPSRLDQ(U8(bytes), v.AsX(), upper)
		combine(upper, v.AsX(), v.AsX())
	}
	VMOVQ(v.AsX(), result)
	return result
}
