package main

import (
	"fmt"
	"regexp"
	"strconv"
)

// These match WGSL as naga writes it: a declaration a line, without aliases, and with numbers for lengths.
var (
	workgroupVariable = regexp.MustCompile(`(?m)^var<workgroup> \w+: (.+);$`)
	structMember      = regexp.MustCompile(`(?m)^\s+\w+: (.+),$`)
	scalarType        = regexp.MustCompile(`^(bool|[uif]32|atomic<[ui]32>)$`)
	vectorType        = regexp.MustCompile(`^vec([234])<\w+>$`)
	arrayType         = regexp.MustCompile(`^array<(.+), (\d+)>$`)
)

// workgroupBytes counts as WebGPU does: each variable's size, rounded up to 16.
func workgroupBytes(module string) (total int, err error) {
	for _, variable := range workgroupVariable.FindAllStringSubmatch(module, -1) {
		size, _, err := layout(module, variable[1])
		if err != nil {
			return 0, err
		}
		total += roundUp(size, 16)
	}
	return total, nil
}

// layout follows the WGSL specification's "Alignment and Size".
func layout(module, name string) (size, alignment int, err error) {
	if scalarType.MatchString(name) {
		return 4, 4, nil
	}
	if vector := vectorType.FindStringSubmatch(name); vector != nil {
		size = 4 * int(vector[1][0]-'0')
		return size, roundUp(size, 8), nil
	}
	if array := arrayType.FindStringSubmatch(name); array != nil {
		if size, alignment, err = layout(module, array[1]); err != nil {
			return 0, 0, err
		}
		length, err := strconv.Atoi(array[2])
		return length * roundUp(size, alignment), alignment, err
	}
	body := regexp.MustCompile(`(?m)^struct ` + regexp.QuoteMeta(name) + ` \{([^}]*)\}`).FindStringSubmatch(module)
	if body == nil {
		return 0, 0, fmt.Errorf("the size of %s is not known", name)
	}
	for _, member := range structMember.FindAllStringSubmatch(body[1], -1) {
		ownSize, ownAlignment, err := layout(module, member[1])
		if err != nil {
			return 0, 0, err
		}
		size, alignment = roundUp(size, ownAlignment)+ownSize, max(alignment, ownAlignment)
	}
	return roundUp(size, alignment), alignment, nil
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }
