package codestream

import (
	"errors"
	"fmt"

	"github.com/subband-dev/subband/internal/fault"
)

// errPastEnd stands for a read beyond the bytes at hand. The caller knows whether that is a cut or damage.
var errPastEnd = errors.New("past the end")

// Malformed describes damage found at a byte offset of the file.
func Malformed(offset int64, format string, args ...any) error {
	return fault.New(fault.Malformed, "%s (at byte %d); the file is damaged, so fetch or encode it again",
		fmt.Sprintf(format, args...), offset)
}

// Truncated describes what a cut-short file lacks.
func Truncated(format string, args ...any) error {
	return fault.New(fault.Truncated, "the file is cut short: %s; fetch or upload it again in full",
		fmt.Sprintf(format, args...))
}

// Unsupported names a legal feature that is not decoded.
func Unsupported(format string, args ...any) error {
	return fault.New(fault.UnsupportedFeature, "the file uses %s, which is not supported; "+
		"encode it again as JPEG 2000 Part 1 or HTJ2K without that", fmt.Sprintf(format, args...))
}

func warning(code, format string, args ...any) fault.Warning {
	return fault.Warning{Code: code, Detail: fmt.Sprintf(format, args...)}
}
