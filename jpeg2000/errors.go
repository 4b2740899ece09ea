package jpeg2000

import (
	"errors"
	"io"

	"github.com/subband-dev/subband/internal/fault"
)

// Every error matches one of these under [errors.Is], unless it is the reader's or the context's.
var (
	// ErrMalformed is for data that is not JPEG 2000, or is damaged or cut short.
	// The last also matches [io.ErrUnexpectedEOF].
	ErrMalformed = errors.New("jpeg2000: malformed file")

	// ErrUnsupported is for a valid file that needs a feature this package lacks, such as those of Part 2.
	ErrUnsupported = errors.New("jpeg2000: unsupported feature")

	// ErrTooLarge is for an image beyond Options.MaxSamples, or headers that would take undue memory.
	ErrTooLarge = errors.New("jpeg2000: image too large")

	// ErrOptions is for Options that do not fit the file. The message gives the valid range.
	ErrOptions = errors.New("jpeg2000: invalid options")
)

var errorKinds = map[fault.Code][]error{
	fault.UnsupportedFormat:  {ErrMalformed},
	fault.Malformed:          {ErrMalformed},
	fault.Truncated:          {ErrMalformed, io.ErrUnexpectedEOF},
	fault.UnsupportedFeature: {ErrUnsupported},
	fault.TooLarge:           {ErrTooLarge},
	fault.InvalidRequest:     {ErrOptions},
}

type decodeError struct {
	detail string
	kinds  []error
}

func (e *decodeError) Error() string   { return "jpeg2000: " + e.detail }
func (e *decodeError) Unwrap() []error { return e.kinds }

// publish turns an internal fault into an error that callers can test.
func publish(err error) error {
	if kinds, ok := errorKinds[fault.CodeOf(err)]; ok {
		return &decodeError{err.Error(), kinds}
	}
	return err
}
