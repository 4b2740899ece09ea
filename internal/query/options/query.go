package options

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/query/expr"
)

// FromQuery reads a URL's raw query, in which + is a space. Only & separates options: a semicolon belongs to its value.
func FromQuery(query string, scope Scope) (s Set, err error) {
	var names []string
	given, typed := map[string][]string{}, map[string][]string{}
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		rawName, raw, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(rawName)
		value, err := url.QueryUnescape(raw)
		if err = cmp.Or(nameErr, err); err != nil {
			return Set{}, invalid("the query does not parse (%v): separate options with & and escape other signs, %% as %%25", err)
		}
		if given[name] == nil {
			names = append(names, name)
		}
		given[name], typed[name] = append(given[name], value), append(typed[name], pair)
	}
	for _, name := range names {
		option, err := find(name, scope)
		if err != nil {
			return Set{}, err
		}
		if err := option.applyAll(&s, given[name]); err != nil {
			return Set{}, explainPluses(err, typed[name])
		}
	}
	if err := s.checkFormulas(typed); err != nil {
		return Set{}, err
	}
	return s, s.Check()
}

// applyAll takes a list an element at a time too, as in bands=1&bands=3, which is how many clients write one.
func (o Option) applyAll(s *Set, values []string) error {
	switch {
	case o.Type == "array" && !slices.ContainsFunc(values, func(v string) bool { return strings.Contains(v, ",") }):
		return o.apply(s, strings.Join(values, ","))
	case len(slices.Compact(values)) > 1:
		return invalid("%s is given more than once: give it once, and a list with commas", o.Name)
	}
	return o.apply(s, values[0])
}

// checkFormulas gives the first syntax error of the expression and the mask, with the pluses of both explained.
func (s *Set) checkFormulas(typed map[string][]string) error {
	var first error
	var pairs []string
	for _, formula := range [][2]string{{"expression", s.Expression}, {"mask", s.Mask}} {
		name, text := formula[0], formula[1]
		if _, err := expr.Parse(name, text); err != nil && text != "" {
			first, pairs = cmp.Or(first, err), append(pairs, typed[name]...)
		}
	}
	if first == nil {
		return nil
	}
	return explainPluses(first, pairs)
}

// explainPluses adds to the error of some name=value pairs how to write the pluses that they hold.
// A client that has escaped one plus means the others as spaces.
func explainPluses(err error, pairs []string) error {
	typed := strings.Join(pairs, "&")
	if !strings.Contains(typed, "+") || strings.Contains(strings.ToUpper(typed), "%2B") || len(typed) > expr.MaxLength {
		return err
	}
	return invalid("%v. In a query + is a space; if you meant a plus, write %s", err, strings.ReplaceAll(typed, "+", "%2B"))
}
