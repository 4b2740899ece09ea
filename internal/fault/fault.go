// Package fault sorts errors by what the caller does next, and describes harmless quirks.
package fault

import (
	"errors"
	"fmt"
	"slices"
)

// Code names a kind of failure. The values are part of the HTTP contract.
type Code string

// The kinds of failure.
const (
	InvalidRequest     Code = "invalid_request"
	Unauthorized       Code = "unauthorized"
	Forbidden          Code = "forbidden"
	NotFound           Code = "not_found"
	TooLarge           Code = "too_large"
	UnsupportedFormat  Code = "unsupported_format"
	Malformed          Code = "malformed"
	Truncated          Code = "truncated"
	UnsupportedFeature Code = "unsupported_feature"
	GPUUnsupportedOp   Code = "gpu_unsupported_op"
	GPUVRAMExceeded    Code = "gpu_vram_exceeded"
	GPUNoDevice        Code = "gpu_no_device"
	GPURuntimeError    Code = "gpu_runtime_error"
	QueueFull          Code = "queue_full"
	Unavailable        Code = "unavailable"
)

// Error is a failure whose Detail is fit to show a user: it names the cause and the way out.
type Error struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	Offset int64  `json:"-"` // of the damage in a file, or 0
}

func (e *Error) Error() string { return e.Detail }

// New returns an *Error with a formatted detail.
func New(code Code, format string, args ...any) error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// CodeOf returns the code of the *Error in err's chain, or "" when there is none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// Warning reports a quirk that did not stop the work.
type Warning struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
	Offset int64  `json:"-"` // of a departure from the file's standard; 0 for any other warning
}

// AddWarnings appends those of more whose code list lacks, so a quirk of every tile is told once.
func AddWarnings(list []Warning, more ...Warning) []Warning {
	for _, w := range more {
		if !slices.ContainsFunc(list, func(have Warning) bool { return have.Code == w.Code }) {
			list = append(list, w)
		}
	}
	return list
}
