package fault

import (
	"fmt"
	"strings"
)

// DamagedAt describes damage found at a byte offset of a file.
func DamagedAt(offset int64, format string, args ...any) error {
	return &Error{Code: Malformed, Offset: offset, Detail: fmt.Sprintf(
		"%s (at byte %d); the file is damaged, so fetch or encode it again", fmt.Sprintf(format, args...), offset)}
}

// CutShort describes what a truncated file lacks.
func CutShort(format string, args ...any) error {
	return New(Truncated, "the file is cut short: %s; copy it again in full", fmt.Sprintf(format, args...))
}

// Cause is the message of an error from DamagedAt or CutShort, without the way out.
func Cause(err error) string {
	message := err.Error()
	if i := strings.LastIndex(message, "; "); i >= 0 {
		return message[:i]
	}
	return message
}
