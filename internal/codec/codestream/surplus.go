package codestream

import "image"

// When OpenJPEG divides a tile in LRCP or RLCP order into tile-parts, it gives every resolution as many packets in
// each layer as the one with the most precincts. It gets away with that only where the subbands hold no samples, as in
// a tile one pixel wide, and there it writes empty packets that T.800 B.6 does not have.

// paddedPrecincts gives the number of precincts that OpenJPEG would pad the tile's empty resolutions to,
// or 0 if the tile cannot have surplus packets.
func (t *Tile) paddedPrecincts() (most int) {
	if t.Order > RLCP || len(t.volumes) > 0 {
		return 0
	}
	var res Resolution
	var empty, present int
	for c := range t.Styles {
		for r := range int(t.Styles[c].Levels) + 1 {
			t.locate(c, r, &res)
			count := res.precincts.Dx() * res.precincts.Dy()
			if most = max(most, count); res.hasNoCoefficients() {
				empty, present = empty+1, present+count
			}
		}
	}
	// Each packet takes a byte at least.
	if surplus := int64(empty*most - present); surplus == 0 || surplus > t.bytes {
		return 0
	}
	return most
}

// hasNoCoefficients is true of an empty resolution, and of one whose only sample comes from the resolution below.
func (r *Resolution) hasNoCoefficients() bool {
	return r.Rect.Empty() || r.Number > 0 && r.Rect.Size() == image.Pt(1, 1) && r.Rect.Min.X%2 == 0 && r.Rect.Min.Y%2 == 0
}
