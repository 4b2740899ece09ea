package analysis

import (
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
)

// Number is a number in decimal, so that 64-bit integers and exact sums keep all their digits. In JSON it
// is a number, or the string "Infinity" or "-Infinity", or null for "", which is undefined or not given.
type Number string

// The numbers that JSON lacks.
const (
	Infinity         Number = "Infinity"
	NegativeInfinity Number = "-Infinity"
)

// Float returns the shortest Number that reads back as f. NaN gives "".
func Float(f float64) Number {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return ""
	case math.IsInf(f, 1):
		return Infinity
	case math.IsInf(f, -1):
		return NegativeInfinity
	case f == 0:
		return "0"
	case size < 1e-6 || size >= 1e21:
		return Number(strconv.FormatFloat(f, 'e', -1, 64))
	}
	return Number(strconv.FormatFloat(f, 'f', -1, 64))
}

// ParseNumber reads a user's number. It takes "inf" and "-inf", and gives "" for "nan".
func ParseNumber(text string) (Number, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Number(strconv.FormatInt(n, 10)), nil
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return Number(strconv.FormatUint(n, 10)), nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return "", invalid("%.40q is not a number that float64 can hold", text)
	}
	return Float(f), nil
}

// Float64 is the nearest float64, and NaN for "".
func (n Number) Float64() float64 {
	f, err := strconv.ParseFloat(string(n), 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return math.NaN()
	}
	return f
}

func (n Number) appendJSON(data []byte) []byte {
	switch n {
	case "":
		return append(data, "null"...)
	case Infinity, NegativeInfinity:
		return strconv.AppendQuote(data, string(n))
	}
	return append(data, n...)
}

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) { return n.appendJSON(nil), nil }

// UnmarshalJSON reads what MarshalJSON writes, and any string that ParseNumber takes.
func (n *Number) UnmarshalJSON(data []byte) (err error) {
	switch text := string(data); {
	case text == "null":
		*n = ""
	case strings.HasPrefix(text, `"`):
		if err = json.Unmarshal(data, &text); err == nil {
			*n, err = ParseNumber(text)
		}
	default:
		var number json.Number
		err = json.Unmarshal(data, &number)
		*n = Number(number)
	}
	return err
}
