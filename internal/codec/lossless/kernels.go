package lossless

import "encoding/binary"

//go:generate go run -C ../asmgen ./lossless -out ../lossless/kernels_amd64.s

// kernelSet holds the loops that touch every sample. Each runs for the length of its first slice. All sets give the same bits.
type kernelSet struct {
	widen8, widen16      func(row []int32, data []byte, flip, shift int32)
	rct, predict, update func(a, b, c []int32)
	split                func(even, odd, row []int32)
}

var portableKernels = kernelSet{widen8: widen8, widen16: widen16, rct: rct, predict: predict, update: update, split: split}

// kernels is the fastest set that this processor can run.
var kernels = fastestKernels()

func widen8(row []int32, data []byte, flip, shift int32) {
	for x, v := range data[:len(row)] {
		row[x] = int32(v) ^ flip - shift
	}
}

func widen16(row []int32, data []byte, flip, shift int32) {
	for x := range row {
		row[x] = int32(binary.LittleEndian.Uint16(data[2*x:])) ^ flip - shift
	}
}

func widen32(row []int32, data []byte, flip, shift int32) {
	for x := range row {
		row[x] = int32(binary.LittleEndian.Uint32(data[4*x:])) ^ flip - shift
	}
}

// rct is the reversible colour transform (T.800 G.2.1).
func rct(red, green, blue []int32) {
	green, blue = green[:len(red)], blue[:len(red)]
	for x, r := range red {
		g, b := green[x], blue[x]
		red[x], green[x], blue[x] = (r+2*g+b)>>2, b-g, r-g
	}
}

func predict(odd, before, after []int32) {
	before, after = before[:len(odd)], after[:len(odd)]
	for x := range odd {
		odd[x] -= (before[x] + after[x]) >> 1
	}
}

func update(even, before, after []int32) {
	before, after = before[:len(even)], after[:len(even)]
	for x := range even {
		even[x] += (before[x] + after[x] + 2) >> 2
	}
}

func split(even, odd, row []int32) {
	for x := range even {
		even[x], odd[x] = row[2*x], row[2*x+1]
	}
}
