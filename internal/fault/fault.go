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
	StorageDamaged     Code = "storage_damaged"
	SourceChanged      Code = "source_changed"
)

// Error is a failure whose Detail is fit to show a user: it names the cause and the way out.
type Error struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	Remedy Remedy `json:"remedy,omitempty"`
	Offset int64  `json:"-"` // of the damage in a file, or 0
}

// Remedy is a way out that depends on how Subband was called, so that each front end words it for itself, or leaves it out.
// The values are stored with failed items.
type Remedy string

// Most remedies are to change a setting, and have its flag's name.
const (
	MaxOutputBytes Remedy = "max-output-bytes"
	MaxUploadBytes Remedy = "max-upload-bytes"
	Memory         Remedy = "memory"
	RequestMemory  Remedy = "request-memory"
	PixelMemory    Remedy = "pixel-memory"
	DeviceMemory   Remedy = "device-memory"
	// ImportRoot is for a path that is not below one of the places that may be read.
	ImportRoot Remedy = "import-root"
	// SendBinary is for a file that may have been mangled as text on its way.
	SendBinary Remedy = "send-binary"
	// SendArchive is for an archive where an image was expected.
	SendArchive Remedy = "send-archive"
	// SendToken is for a client that the server does not know.
	SendToken Remedy = "send-token"
	// StoreImage is for an image that is not stored.
	StoreImage Remedy = "store-image"
	// ListJobs is for a job that does not exist.
	ListJobs Remedy = "list-jobs"
	// FollowNext is for a cursor that no list gave.
	FollowNext Remedy = "follow-next"
)

// WithRemedy returns a copy of an error from New, with a remedy.
func WithRemedy(err error, remedy Remedy) error {
	e := Flatten(err)
	e.Remedy = remedy
	return e
}

// OverLimit returns a too_large error for a limit that a setting can raise.
func OverLimit(setting Remedy, format string, args ...any) error {
	return WithRemedy(New(TooLarge, format, args...), setting)
}

// Flatten gives a copy of the *Error in err's chain, with all of err's text as its Detail. Without one, its Code is "".
func Flatten(err error) *Error {
	var flat Error
	if e, ok := errors.AsType[*Error](err); ok {
		flat = *e
	}
	flat.Detail = err.Error()
	return &flat
}

// IsTransient tells a failure of Subband's own, which may pass, from that of a file or a request.
func IsTransient(err error) bool {
	code := CodeOf(err)
	return err != nil && (code == "" || code == Unavailable)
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
	Offset int64  `json:"-"`               // of a departure from the file's standard; 0 for any other warning
	Count  int    `json:"count,omitempty"` // in pooled statistics: the items that have a warning of this code
}

// CountedOnce returns an item's warnings as those of a pool that has only this item.
func CountedOnce(warnings []Warning) []Warning {
	counted := make([]Warning, len(warnings))
	for i, w := range warnings {
		counted[i] = Warning{Code: w.Code, Detail: w.Detail, Count: 1}
	}
	return counted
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
