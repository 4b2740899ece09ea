package codestream

import (
	"bytes"
	"cmp"
	"slices"
)

// numberedSegments gathers the segments of PPM, PPT or TLM, whose first byte gives their order.
type numberedSegments []segment

func (n *numberedSegments) add(seg segment) error {
	if len(seg.body) == 0 {
		return seg.badLength()
	}
	seg.body = bytes.Clone(seg.body)
	*n = append(*n, seg)
	return nil
}

// sort orders the segments by number. With more than a byte can count, the file's order stands.
func (n numberedSegments) sort() {
	if len(n) <= 256 {
		slices.SortStableFunc(n, func(a, b segment) int { return cmp.Compare(a.body[0], b.body[0]) })
	}
}

func (n numberedSegments) appendTo(joined []byte) []byte {
	n.sort()
	for _, seg := range n {
		joined = append(joined, seg.body[1:]...)
	}
	return joined
}

// splitPackedHeaders divides the packet headers in PPM among the tile-parts (T.800 A.7.4).
func splitPackedHeaders(segments numberedSegments) ([][]byte, error) {
	if len(segments) == 0 {
		return nil, nil
	}
	parts := [][]byte{}
	for data := segments.appendTo(nil); len(data) > 0; {
		if len(data) < 4 || be32(data) > int64(len(data)-4) {
			return nil, segments[0].malformed("ends within the packet headers of tile-part %d", len(parts))
		}
		end := 4 + be32(data)
		parts, data = append(parts, data[4:end]), data[end:]
	}
	return parts, nil
}
