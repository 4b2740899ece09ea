package web

import (
	"fmt"
	"strconv"
	"time"
)

const unknown = "–"

// count writes a number of things in full, in groups of three digits.
func count(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

// quantity is a number of about three digits, and its unit.
type quantity struct{ number, unit string }

func (q quantity) String() string { return q.number + " " + q.unit }

func scaled(v, base float64, prefixes []string, unit string) quantity {
	for v >= 999.5 && len(prefixes) > 1 {
		v, prefixes = v/base, prefixes[1:]
	}
	return quantity{strconv.FormatFloat(roundToThreeDigits(v), 'f', -1, 64), prefixes[0] + unit}
}

func roundToThreeDigits(v float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
	return rounded
}

func decimal(v float64, unit string) quantity {
	return scaled(v, 1000, []string{"", "k", "M", "G", "T", "P"}, unit)
}

func memory(bytes int64) string {
	return scaled(float64(bytes), 1024, []string{"", "Ki", "Mi", "Gi", "Ti"}, "B").String()
}

func percent(part, whole int64) string {
	if whole == 0 {
		return unknown
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}

func duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%v ms", roundToThreeDigits(max(d.Seconds(), 0)*1000))
	case d < 2*time.Minute:
		return fmt.Sprintf("%v s", roundToThreeDigits(d.Seconds()))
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

func (j Job) took() string {
	if j.Finished.IsZero() {
		return unknown
	}
	return duration(j.Finished.Sub(j.Created))
}

func (d Device) kindLabel() string {
	switch d.Kind {
	case "gpu":
		return "GPU"
	case "cpu":
		return "CPU"
	}
	return "Software adapter"
}
