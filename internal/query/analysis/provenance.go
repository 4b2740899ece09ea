package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
)

// provenance counts a pool's items by what a reader of its statistics should know of them. It is stored as JSON,
// so fields may be added but not changed. Its lists and maps are never changed in place.
type provenance struct {
	Warnings []fault.Warning `json:"warnings,omitempty"` // by code, each with its Count
	Formats  map[string]int  `json:"formats,omitempty"`  // by the names of an item's sample formats
	Bands    map[int]int     `json:"band_counts,omitempty"`
	Units    map[string]int  `json:"units,omitempty"` // but for items with a scale or offset, which may have brought them to either
}

// formats lists those of the bands that the query's values and masks read.
func (q *Query) formats() (formats []raster.Format) {
	for _, g := range q.groups {
		for _, c := range g.channels {
			if c.role == measured {
				formats = append(formats, c.band().Format)
			}
		}
	}
	return formats
}

// provenanceOf describes one item.
func provenanceOf(formats []raster.Format, bands int, reading Reading, warnings []fault.Warning) provenance {
	var names []string
	for _, format := range formats {
		if name := format.Name(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	item := provenance{Formats: map[string]int{strings.Join(names, " with "): 1}, Bands: map[int]int{bands: 1}}
	switch {
	case slices.ContainsFunc(warnings, func(w fault.Warning) bool { return w.Code == "no_rescale" }): // That warning tells of it.
	case reading.Rescale:
		item.Units = map[string]int{"the file's units": 1}
	case reading.Scale == nil && reading.Offset == nil:
		item.Units = map[string]int{"stored values": 1}
	}
	item.Warnings = mergeWarnings(nil, fault.CountedOnce(warnings))
	return item
}

// PoolOfWarnings is the share of an item that has no statistics, so that its job counts its warnings all the same.
func PoolOfWarnings(warnings []fault.Warning) Pool {
	return Pool{items: provenance{Warnings: mergeWarnings(nil, fault.CountedOnce(fault.AddWarnings(nil, warnings...)))}}
}

func (p provenance) merged(other provenance) provenance {
	return provenance{mergeWarnings(p.Warnings, other.Warnings), addItems(p.Formats, other.Formats), addItems(p.Bands, other.Bands), addItems(p.Units, other.Units)}
}

func addItems[K comparable](a, b map[K]int) map[K]int {
	if len(a) == 0 {
		return b
	}
	sum := maps.Clone(a)
	for key, items := range b {
		sum[key] += items
	}
	return sum
}

// mergeWarnings keeps the least detail of each code, so that the order of the items does not matter.
func mergeWarnings(a, b []fault.Warning) []fault.Warning {
	if len(b) == 0 {
		return a
	}
	merged := slices.Clone(a)
	for _, w := range b {
		i, found := slices.BinarySearchFunc(merged, w.Code, func(have fault.Warning, code string) int { return cmp.Compare(have.Code, code) })
		if !found {
			merged = slices.Insert(merged, i, w)
			continue
		}
		merged[i].Count, merged[i].Detail = merged[i].Count+w.Count, min(merged[i].Detail, w.Detail)
	}
	return merged
}

// warnings adds the items' warnings to those of the pool itself, whose details tell of all the items.
func (p provenance) warnings(own []fault.Warning) []fault.Warning {
	if len(p.Formats) > 1 {
		own = append(own, warning("mixed_formats", "the pool mixes sample formats, whose values may not compare: %s; "+
			"pool each kind by itself, or scale them to one unit", listItems(p.Formats, "%v samples")))
	}
	if len(p.Bands) > 1 {
		own = append(own, warning("mixed_bands", "the pool mixes numbers of bands, so a band's name may not mean the same in all items: %s; "+
			"pool each kind by itself", listItems(p.Bands, "%v-band results")))
	}
	if len(p.Units) > 1 {
		own = append(own, warning("mixed_units", "the pool mixes values that may not compare: %s; use rescale=true for all", listItems(p.Units, "%v")))
	}
	for _, w := range p.Warnings {
		if i := slices.IndexFunc(own, func(have fault.Warning) bool { return have.Code == w.Code }); i >= 0 {
			own[i].Count = w.Count
		} else {
			own = append(own, w)
		}
	}
	return own
}

// listItems names the commonest kinds, with the number of items of each.
func listItems[K cmp.Ordered](items map[K]int, format string) string {
	const mostKinds = 6
	kinds := slices.SortedFunc(maps.Keys(items), func(a, b K) int { return cmp.Or(items[b]-items[a], cmp.Compare(a, b)) })
	var parts []string
	for _, kind := range kinds[:min(len(kinds), mostKinds)] {
		parts = append(parts, fmt.Sprintf(format+" in %d", kind, items[kind]))
	}
	text := strings.Join(parts, ", ") + " of the items"
	if len(kinds) > mostKinds {
		text += ", and more"
	}
	return text
}
