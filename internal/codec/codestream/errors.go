package codestream

import (
	"fmt"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

var errPastEnd = source.ErrPastEnd

// Malformed describes damage found at a byte offset of the file.
func Malformed(offset int64, format string, args ...any) error {
	return fault.DamagedAt(offset, format, args...)
}

// Truncated describes what a cut-short file lacks.
func Truncated(format string, args ...any) error { return fault.CutShort(format, args...) }

// Partial is the warning that marks what was decoded in spite of an error from Truncated.
func Partial(cut error) fault.Warning {
	return fault.Warning{Code: "partial", Detail: fault.Cause(cut) + "; what is there was decoded. " +
		"Statistics leave out the tiles that are lost whole; other lost samples are filled in, and count"}
}

// Unsupported names a legal feature that is not decoded.
func Unsupported(format string, args ...any) error {
	return fault.New(fault.UnsupportedFeature, "the file uses %s, which is not supported; "+
		"encode it again as JPEG 2000 Part 1 or HTJ2K without that", fmt.Sprintf(format, args...))
}

// Departure describes a harmless departure from a standard, at a byte offset of the file.
func Departure(offset int64, code, format string, args ...any) fault.Warning {
	return fault.Warning{Code: code, Offset: offset, Detail: fmt.Sprintf(format, args...)}
}

// AddDeparture appends a warning that may recur at other offsets, up to a bound on the list.
// fault.AddWarnings later keeps the first of each code for results, and validation lists them all.
func AddDeparture(list []fault.Warning, w fault.Warning) []fault.Warning {
	if len(list) >= mostRecurring {
		return fault.AddWarnings(list, w)
	}
	return append(list, w)
}

const mostRecurring = 100
