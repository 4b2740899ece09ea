package options

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/label"
)

// FromJSON reads the members of a JSON object. Each may be spelled as in a query, and null is the default.
func FromJSON(members map[string]json.RawMessage, scope Scope) (s Set, err error) {
	if err := s.ApplyJSON(members, scope); err != nil {
		return Set{}, err
	}
	return s, s.CheckForAnyFile()
}

// CheckForAnyFile spares a job or a command from failing item by item. A query leaves this to its one file, which knows the valid range.
func (s *Set) CheckForAnyFile() error {
	switch {
	case s.Region != nil && min(s.Region[2], s.Region[3]) < 1:
		return invalid("region is empty: its width and height must be 1 or more")
	case s.Bands != nil && slices.Min(s.Bands) < 1:
		return invalid("there is no band %d: bands are counted from 1", slices.Min(s.Bands))
	case min(s.Reduce, s.Level, *cmp.Or(s.Frame, new(0))) < 0:
		return invalid("reduce, level and frame must be 0 or more")
	}
	return s.Check()
}

// ApplyJSON is FromJSON over the options that s has.
func (s *Set) ApplyJSON(members map[string]json.RawMessage, scope Scope) error {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		option, err := find(name, scope)
		if err != nil {
			return err
		}
		if value := members[name]; string(value) != "null" {
			if err := option.apply(s, option.QueryText(value)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Apply sets one option, spelled as in a query.
func (s *Set) Apply(name, text string, scope Scope) error {
	option, err := find(name, scope)
	if err != nil {
		return err
	}
	return option.apply(s, text)
}

// QueryText spells a JSON value as a query would.
func (o Option) QueryText(value json.RawMessage) string {
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return text
	}
	var elements []json.RawMessage
	if o.Type == "" || json.Unmarshal(value, &elements) != nil || len(elements) == 0 {
		return string(value)
	}
	fields := make([]string, len(elements))
	for i, element := range elements {
		fields[i] = strings.Trim(string(element), `"`)
	}
	if o.Name == "expression" {
		return joinFormulas(value)
	}
	return strings.Join(fields, ",")
}

func joinFormulas(list json.RawMessage) string {
	var formulas []string
	if json.Unmarshal(list, &formulas) != nil {
		return string(list)
	}
	return strings.Join(formulas, ";")
}

func (o Option) apply(s *Set, text string) error {
	text = label.Clean(text) // Every option passes here, on its way to any row.
	if long := map[string]string{"jpg": "jpeg", "tif": "tiff"}[text]; long != "" && slices.Contains(o.Choices, long) {
		text = long
	}
	if o.Choices != nil && !slices.Contains(o.Choices, text) {
		return invalid("%s must be one of %s, not %s", o.Name, strings.Join(o.Choices, ", "), Quote(text))
	}
	if err := o.set(s, text); err != nil {
		return invalid("%s is %s, but must be %v", o.Name, Quote(text), err)
	}
	return nil
}

func find(name string, scope Scope) (Option, error) {
	i := slices.IndexFunc(Table, func(o Option) bool { return o.Name == name && o.Scope&scope != 0 })
	if i >= 0 {
		return Table[i], nil
	}
	var usable []string
	for _, o := range Table {
		if o.Scope&scope != 0 {
			usable = append(usable, o.Name)
		}
	}
	elsewhere := slices.ContainsFunc(Table, func(o Option) bool { return o.Name == name })
	switch {
	case usable == nil:
		return Option{}, invalid("unknown option %s: this request takes none", Quote(name))
	case elsewhere:
		return Option{}, invalid("the option %s does not apply to this request, which takes %s", name, strings.Join(usable, ", "))
	}
	if scope&Input != 0 {
		usable = append([]string{"image", "images"}, usable...)
	}
	return Option{}, invalid("unknown option %s%s This request takes %s", Quote(name), advise(name, usable), strings.Join(usable, ", "))
}

// otherNames gives our name for what TiTiler, GDAL and habit call otherwise.
var otherNames = map[string]string{"id": "image", "p": "percentiles", "bidx": "bands", "bbox": "region", "srcwin": "region",
	"histogram": "bins", "histogram_bins": "bins", "histogram_range": "range", "unscale": "rescale", "expr": "expression"}

// advise ends the sentence about an unknown name.
func advise(name string, usable []string) string {
	nearest := Nearest(name, usable)
	switch {
	case slices.Contains(usable, otherNames[name]):
		nearest = otherNames[name]
	case name == "options":
		return `: write each option by itself, as in {"image": "ID", "reduce": 1}.`
	case strings.ContainsAny(name, "<>()!"):
		return ": in a query, write the & of a formula as %26."
	case !IsNear(name, nearest):
		return "."
	}
	return fmt.Sprintf(": did you mean %q?", nearest)
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

// Quote shows a user's text in a message, shortened.
func Quote(text string) string {
	const longest = 80
	if len(text) > longest {
		return fmt.Sprintf("%q...", text[:longest])
	}
	return fmt.Sprintf("%q", text)
}

// Nearest returns the candidate that the fewest edits make of name. There must be one.
func Nearest(name string, candidates []string) string {
	name = strings.ToLower(name[:min(len(name), 64)])
	return slices.MinFunc(candidates, func(a, b string) int { return distance(name, a) - distance(name, b) })
}

// IsNear reports whether name could be a slip for candidate: at most half of the longer one differs.
func IsNear(name, candidate string) bool {
	return len(name) <= 2*len(candidate) && 2*distance(strings.ToLower(name), candidate) <= max(len(name), len(candidate))
}

// distance counts insertions, deletions, substitutions and swaps of neighbours.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
