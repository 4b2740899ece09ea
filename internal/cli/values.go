package cli

import (
	"errors"
	"flag"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// amount is positive, with or without a unit. Unset, it is 0.
type amount[T int | int64] struct{ value *T }

func amountOf[T int | int64](value *T) flag.Value { return amount[T]{value} }

func (a amount[T]) String() string {
	switch {
	case a.value == nil || *a.value == 0:
		return ""
	case *a.value%(1<<20) != 0:
		return strconv.FormatInt(int64(*a.value), 10)
	}
	// It may count samples, so the unit goes without its B.
	return strings.NewReplacer(".0 ", "", " ", "", "B", "").Replace(humanize.IBytes(uint64(*a.value)))
}

func (a amount[T]) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	// The parser drops commas, and would read 1,5GiB as 15.
	if err != nil || n == 0 || n > math.MaxInt64/2 || strings.Contains(text, ",") {
		return errors.New("must be a positive amount, such as 1048576, 500MB or 8GiB")
	}
	*a.value = T(n)
	return nil
}

// period is a positive time, which may be in days. Unset, it is 0.
type period time.Duration

func (p *period) String() string {
	if *p == 0 {
		return ""
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(*p).String())
}

func (p *period) Set(text string) error {
	const longest = 100 * 365 * 24 * time.Hour
	scale := int64(1)
	if days, ok := strings.CutSuffix(text, "d"); ok && strings.Trim(days, "0123456789.") == "" {
		text, scale = days+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 || int64(d) > int64(longest)/scale {
		return errors.New("must be a positive time with a unit, such as 90s, 12h or 30d")
	}
	*p = period(int64(d) * scale)
	return nil
}

type choice[T ~string] struct {
	value   *T
	allowed []string
}

func oneOf[T ~string](value *T, allowed ...string) flag.Value { return choice[T]{value, allowed} }

func (c choice[T]) String() string {
	if c.value == nil {
		return ""
	}
	return string(*c.value)
}

func (c choice[T]) Set(text string) error {
	if last := len(c.allowed) - 1; !slices.Contains(c.allowed, text) {
		return errors.New("must be " + strings.Join(c.allowed[:last], ", ") + " or " + c.allowed[last])
	}
	*c.value = T(text)
	return nil
}

// prefix is empty, or a path that needs no escaping anywhere and does not end in a slash.
type prefix string

var plainPath = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)

func (p *prefix) String() string { return string(*p) }

func (p *prefix) Set(text string) error {
	if text = strings.TrimSuffix("/"+strings.TrimPrefix(text, "/"), "/"); !plainPath.MatchString(text) {
		return errors.New("must be a path of letters, digits, dots and dashes, such as /tools/subband")
	}
	*p = prefix(text)
	return nil
}

type hosts []string

var plainHost = regexp.MustCompile(`^([\w.-]+?)\.?(:\d+)?$`)

func (h *hosts) String() string { return strings.Join(*h, ",") }

func (h *hosts) Set(list string) error {
	for host := range strings.SplitSeq(strings.ToLower(list), ",") {
		match := plainHost.FindStringSubmatch(strings.TrimSpace(host))
		if match == nil {
			return errors.New("must be host names, such as images.example.org")
		}
		*h = append(*h, match[1])
	}
	return nil
}

// repeated takes a flag that is given several times. Its environment twin has a value on each line,
// since a path may hold commas and a URL colons.
type repeated []string

func (r *repeated) String() string { return "" } // A URL may hold a secret.

func (r *repeated) Set(text string) error {
	*r = append(*r, strings.FieldsFunc(text, func(c rune) bool { return c == '\n' || c == '\r' })...)
	return nil
}
