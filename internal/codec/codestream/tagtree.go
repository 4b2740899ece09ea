package codestream

import "math/bits"

// tagTree is the shape of the two tag trees that a precinct has in a subband (T.800 B.10.2).
// Level 0 has a node for each block.
type tagTree struct {
	top    int // the root's level
	size   int // nodes in all
	levels [16]struct{ first, width int32 }
}

// tagNode is a lower bound on a node's value times two, plus one once it is the value.
// A node stays zero until its parent's value is known.
type tagNode uint32

// shape lays out a tree over width by height blocks, each at most 2^15.
func (t *tagTree) shape(width, height int) {
	t.top, t.size = bits.Len(uint(max(width, height)-1)), 0
	for level := range t.top + 1 {
		t.levels[level].first, t.levels[level].width = int32(t.size), int32(width)
		t.size += width * height
		width, height = (width+1)>>1, (height+1)>>1
	}
}

func (t *tagTree) at(level, x, y int) int {
	l := t.levels[level&15]
	return int(l.first) + y>>(level&15)*int(l.width) + x>>(level&15)
}

// decode reads until the value of leaf (x, y) is known, or known to be at least limit. In the
// second case it returns limit, and the level of a node under which that holds for all leaves.
func (t *tagTree) decode(in *headerBits, nodes []tagNode, x, y int, limit uint32) (value uint32, level int) {
	node := &nodes[t.at(0, x, y)]
	for *node == 0 && level < t.top {
		level++
		node = &nodes[t.at(level, x, y)]
	}
	value = uint32(*node >> 1)
	for {
		if *node&1 == 0 {
			for value < limit && in.bit() == 0 {
				value++
			}
			if value >= limit {
				*node = tagNode(value << 1)
				return limit, level
			}
			*node = tagNode(value<<1 | 1)
		}
		if level == 0 {
			return value, 0
		}
		level--
		node = &nodes[t.at(level, x, y)]
	}
}
