package plan

// Map gives the output's values for a run of its taps' samples, in a band of that depth. It may use dst, which is as long.
func (o *Output) Map(dst []int32, taps *[3][]int32, depth int) []int32 {
	switch o.Mapping {
	case Direct:
		return taps[0]
	case Palette:
		lookUp(dst, taps[0], o.Palette)
	default:
		convertYCC(dst, taps, o.Mapping, depth)
	}
	return dst
}

func lookUp(dst, indices, palette []int32) {
	for x, index := range indices {
		dst[x] = palette[min(max(int(index), 0), len(palette)-1)]
	}
}

func convertYCC(dst []int32, taps *[3][]int32, mapping Mapping, depth int) {
	luma, blue, red := taps[0][:len(dst)], taps[1][:len(dst)], taps[2][:len(dst)]
	blueWeight, redWeight := mapping.YCCWeights()
	half := int32(1) << (depth - 1)
	for x := range dst {
		chroma := (blueWeight*(blue[x]-half) + redWeight*(red[x]-half) + 1<<(YCCShift-1)) >> YCCShift
		dst[x] = min(max(luma[x]+chroma, 0), 2*half-1)
	}
}
