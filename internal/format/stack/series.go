package stack

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/format/container"
)

// These messages tell slices by their instance numbers and positions: a file's name may be a UID, or a patient's.

const (
	samePlace     = 1e-3 // millimetres
	sameDirection = 1e-3 // of a direction cosine, or of a pixel's size
)

// groupSeries keeps the order in which the series first appear.
func groupSeries(files []File) (all [][]File) {
	numbers := map[[32]byte]int{}
	for _, f := range files {
		if f.Slice == nil {
			continue
		}
		number, known := numbers[f.Slice.Series]
		if !known {
			number, all = len(all), append(all, nil)
			numbers[f.Slice.Series] = number
		}
		all[number] = append(all[number], f)
	}
	return all
}

// newSeries orders the slices along their normal or, without positions, by their instance numbers.
func newSeries(members []File) Stack {
	if err := checkAlike(members); err != nil {
		return Stack{Err: err}
	}
	key := func(f File) float64 { return float64(f.Slice.Instance) }
	placed := !slices.ContainsFunc(members, func(f File) bool { return !f.Slice.Placed() })
	if first := members[0].Slice; placed {
		key = func(f File) float64 { return first.Depth(f.Slice) }
	} else if len(members) > 1 && slices.ContainsFunc(members, func(f File) bool { return !f.Slice.Numbered }) {
		return Stack{Err: invalid("the %d slices of a series have neither positions nor instance numbers, so their order is unknown", len(members))}
	}
	slices.SortStableFunc(members, func(a, b File) int { return cmp.Compare(key(a), key(b)) })
	manifest := container.Manifest{Container: container.Series}
	for i, m := range members {
		if i > 0 && key(m)-key(members[i-1]) < samePlace {
			return Stack{Err: invalid("two slices of a series are at one position (%s, and %s); "+
				"remove copies, and give each echo, phase or time by itself", describe(members[i-1].Slice), describe(m.Slice))}
		}
		manifest.Members = append(manifest.Members, container.Member{ID: m.ID})
	}
	return newStack("", manifest, members)
}

func checkAlike(members []File) error {
	near := func(a, b float64) bool { return math.Abs(a-b) <= sameDirection }
	first := members[0].Slice
	oriented := first
	for _, m := range members {
		s := m.Slice
		if oriented.Orientation == nil {
			oriented = s
		}
		switch {
		case s.Size != first.Size || s.Bands != first.Bands:
			return invalid("the slices of a series differ in size: %dx%dx%d (%s), and %dx%dx%d (%s); give each size by itself",
				first.Size.X, first.Size.Y, first.Bands, describe(first), s.Size.X, s.Size.Y, s.Bands, describe(s))
		case s.Spacing[0] > 0 && first.Spacing[0] > 0 && !slices.EqualFunc(s.Spacing[:], first.Spacing[:], near):
			return invalid("the slices of a series differ in the size of their pixels: %v mm (%s), and %v mm (%s); give each size by itself",
				first.Spacing, describe(first), s.Spacing, describe(s))
		case s.Orientation != nil && !slices.EqualFunc(s.Orientation[:], oriented.Orientation[:], near):
			return invalid("the slices of a series differ in orientation: %.3g (%s), and %.3g (%s); leave out any localizer, and give each orientation by itself",
				*oriented.Orientation, describe(oriented), *s.Orientation, describe(s))
		}
	}
	return nil
}

func describe(s *container.Slice) string {
	text := "a slice"
	if s.Numbered {
		text = fmt.Sprint("instance ", s.Instance)
	}
	if s.Position != nil {
		text += fmt.Sprintf(" at %.6g mm", *s.Position)
	}
	return text
}

// listSeries tells series apart by their sizes and positions.
func listSeries(all [][]File) string {
	const mostListed = 20
	var entries []string
	for i, members := range all[:min(len(all), mostListed)] {
		first := members[0].Slice
		entry := fmt.Sprintf("(%d) %d slices of %dx%d", i+1, len(members), first.Size.X, first.Size.Y)
		var depths []float64
		for _, m := range members {
			if first.Placed() && m.Slice.Placed() {
				depths = append(depths, first.Depth(m.Slice))
			}
		}
		if depths != nil {
			entry += fmt.Sprintf(" from %.6g to %.6g mm", slices.Min(depths), slices.Max(depths))
		}
		entries = append(entries, entry)
	}
	if len(all) > mostListed {
		entries = append(entries, "and more")
	}
	return strings.Join(entries, ", ")
}
