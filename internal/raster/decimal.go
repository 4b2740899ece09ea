package raster

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// Decimal is a sample value as text, so that a 64-bit integer keeps all its digits. The empty string stands for no value.
// In JSON it is a number if it is finite, and otherwise a string, such as "NaN" or "-Infinity".
type Decimal string

// NaN is the Decimal that is not a number.
const NaN Decimal = "NaN"

// DecimalOf returns the shortest Decimal that reads back as v.
func DecimalOf(v float64) Decimal {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return NaN
	case math.IsInf(v, 1):
		return "Infinity"
	case math.IsInf(v, -1):
		return "-Infinity"
	case v == 0:
		return "0"
	case size < 1e-6 || size >= 1e21:
		return Decimal(strconv.FormatFloat(v, 'e', -1, 64))
	}
	return Decimal(strconv.FormatFloat(v, 'f', -1, 64))
}

// ParseDecimal reads a number as files write it: "65535", "-3.4e+38", "nan" or "-inf".
func ParseDecimal(text string) (d Decimal, ok bool) {
	text = strings.Trim(text, " \t\r\n\x00")
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Decimal(strconv.FormatInt(n, 10)), true
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return Decimal(strconv.FormatUint(n, 10)), true
	}
	if strings.EqualFold(text, "-nan") { // as the C library prints one with the sign bit set
		return NaN, true
	}
	v, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return "", false
	}
	return DecimalOf(v), true
}

// Float64 returns the nearest float64, and NaN if there is no value.
func (d Decimal) Float64() float64 {
	v, err := strconv.ParseFloat(string(d), 64)
	if err != nil {
		return math.NaN()
	}
	return v
}

// MarshalJSON implements json.Marshaler.
func (d Decimal) MarshalJSON() ([]byte, error) {
	if v := d.Float64(); math.IsNaN(v) || math.IsInf(v, 0) {
		return json.Marshal(string(d))
	}
	return []byte(d), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *Decimal) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*d = Decimal(strings.Trim(string(data), `"`))
	}
	return nil
}
