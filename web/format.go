package web

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/subband-dev/subband/internal/query/analysis"
)

// unknown stands for a figure that there is nothing to measure from.
const unknown = "–"

type integer interface{ ~int | ~int64 }

// count writes a number of things in full.
func count[N integer](n N) string { return grouped(strconv.FormatInt(int64(n), 10)) }

// grouped puts commas between the thousands of a decimal number.
func grouped(number string) string {
	end := strings.IndexByte(number+".", '.')
	for end -= 3; end > 0 && number[end-1] != '-'; end -= 3 {
		number = number[:end] + "," + number[end:]
	}
	return number
}

func plural[N integer](n N, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return count(n) + " " + thing
}

func significant(v float64, digits int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return grouped(strconv.FormatFloat(rounded, 'f', -1, 64))
}

// value writes a statistic: a whole number in full, and any other to six digits.
func value(n analysis.Number) string {
	f := n.Float64()
	switch size := math.Abs(f); {
	case n == "":
		return unknown
	case math.IsInf(f, 0):
		return strings.Replace(string(n), "Infinity", "∞", 1)
	case !strings.ContainsAny(string(n), ".eE"):
		return grouped(string(n))
	case size < 1e-4 || size >= 1e15:
		return strconv.FormatFloat(f, 'g', 6, 64)
	case size >= 1e6:
		return count(int64(math.Round(f)))
	}
	return significant(f, 6)
}

func scaled(v, base float64, prefixes []string, unit string) string {
	for v >= 999.5 && len(prefixes) > 1 {
		v, prefixes = v/base, prefixes[1:]
	}
	return significant(v, 3) + " " + prefixes[0] + unit
}

// decimal writes three digits, and a unit with its SI prefix.
func decimal(v float64, unit string) string {
	return scaled(v, 1000, []string{"", "k", "M", "G", "T", "P"}, unit)
}

// things writes a number of items or the like, which take no prefix.
func things(v float64, unit string) string { return significant(v, 3) + " " + unit }

func fileSize(bytes int64) string { return decimal(float64(bytes), "B") }

func memory(bytes int64) string {
	return scaled(float64(bytes), 1024, []string{"", "Ki", "Mi", "Gi", "Ti"}, "B")
}

func percent[N integer | float64](part, whole N) string {
	if whole == 0 {
		return unknown
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*float64(part)/float64(whole)), ".0") + "%"
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func duration(d time.Duration) string {
	switch {
	case d <= 0:
		return "0 s"
	case d < time.Millisecond:
		return significant(d.Seconds()*1e6, 3) + " µs"
	case d < time.Second:
		return significant(d.Seconds()*1e3, 3) + " ms"
	case d < 2*time.Minute:
		return significant(d.Seconds(), 3) + " s"
	}
	return coarse(d)
}

func coarse(d time.Duration) string {
	switch {
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

func age(d time.Duration) string {
	if d < time.Minute {
		return "just now"
	}
	return coarse(d) + " ago"
}

func dimensions(width, height int) string { return count(width) + " × " + count(height) }

// commaList writes numbers as an option takes them.
func commaList(numbers ...int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// sentence ends an error's detail with a full stop. It adds no capital, since many begin with an option's name.
func sentence(detail string) string {
	if strings.HasSuffix(detail, "?") {
		return detail
	}
	return strings.TrimSuffix(detail, ".") + "."
}

// label names an image that may have no name.
func label(name, id string) string {
	if name != "" {
		return name
	}
	return id[:min(len(id), 12)]
}
