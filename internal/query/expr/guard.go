package expr

// Guarded returns the program with each Load invalid wherever one of its input's guards is. Guards are inputs too,
// such as an alpha band whose zeros are masked.
func (p Program) Guarded(guardsOf func(input int) []int) Program {
	var guarded Program
	moved, loaded := make([]int, len(p)), map[Step]int{}
	emit := func(step Step) int {
		guarded = append(guarded, step)
		return len(guarded) - 1
	}
	for i, step := range p {
		if step.Op != Load {
			step.A, step.B, step.C = moved[step.A], moved[step.B], moved[step.C]
			moved[i] = emit(step)
			continue
		}
		moved[i] = emit(step)
		for _, guard := range guardsOf(step.A) {
			load := Step{Op: Load, A: guard, Value: 1, DX: step.DX, DY: step.DY}
			if _, done := loaded[load]; !done {
				loaded[load] = emit(load)
			}
			moved[i] = emit(Step{Op: Where, A: loaded[load], B: moved[i], C: moved[i]})
		}
	}
	return guarded
}

// Requiring returns a mask that also leaves out the pixels where one of the inputs is masked. A nil mask keeps all.
func (p Program) Requiring(inputs []int) Program {
	if len(inputs) == 0 {
		return p
	}
	mask := append(Program{}, p...)
	if p == nil {
		mask = Program{{Op: Constant, Value: 1}}
	}
	for _, input := range inputs {
		last := len(mask) - 1
		mask = append(mask, Step{Op: Load, A: input, Value: 1}, Step{Op: Where, A: last + 1, B: last, C: last})
	}
	return mask
}
