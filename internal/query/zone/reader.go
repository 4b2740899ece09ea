package zone

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/subband-dev/subband/internal/fault"
)

type parseError struct {
	offset, index int // in the text, and among the zones
	cause         string
}

func (e *parseError) Error() string { return e.cause }

func (e *parseError) explain(text []byte) error {
	offset := len(text) - len(bytes.TrimLeft(text[min(e.offset, len(text)):], " \t\r\n,:"))
	line := 1 + bytes.Count(text[:offset], []byte("\n"))
	return fault.New(fault.InvalidRequest, "zones: line %d, byte %d, at index %d: %s", line, offset+1, e.index, e.cause)
}

// span is a JSON value and its offset in the whole text.
type span struct {
	text   []byte
	offset int
}

// reader gives the tokens of a span. After an error it sees only the end of the text.
type reader struct {
	span
	decoder jsontext.Decoder
	index   int // of the zone that is being read
	err     error
}

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func (r *reader) open(s span) {
	r.span = s
	r.decoder.Reset(bytes.NewBuffer(s.text), lenient...) // A decoder reads a Buffer in place.
}

func (r *reader) position() int { return r.offset + int(r.decoder.InputOffset()) }

func (r *reader) fail(offset int, format string, args ...any) {
	if r.err == nil {
		r.err = &parseError{offset, r.index, fmt.Sprintf(format, args...)}
	}
}

func (r *reader) check(err error) {
	if err == nil {
		return
	}
	offset := r.position()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = r.offset+int(syntax.ByteOffset), syntax.Err
	}
	r.fail(offset, "this is not JSON (%v); give GeoJSON, or a list such as [[0,0,64,64]]", err)
}

// peek gives the kind of the next token, or 0.
func (r *reader) peek() jsontext.Kind {
	if r.err != nil {
		return 0
	}
	kind := r.decoder.PeekKind()
	if kind == 0 {
		r.token() // for its error
	}
	return kind
}

func (r *reader) token() jsontext.Token {
	t, err := r.decoder.ReadToken()
	r.check(err)
	return t
}

func (r *reader) value() span {
	text, err := r.decoder.ReadValue()
	r.check(err)
	end := int(r.decoder.InputOffset())
	return span{r.text[end-len(text) : end], r.position() - len(text)}
}

// enter takes the bracket or brace that opens a value, which must be of that kind.
func (r *reader) enter(kind jsontext.Kind, otherwise string) {
	start := r.position()
	if r.token().Kind() != kind {
		r.fail(start, "%s", otherwise)
	}
}

// more reports whether the array or object goes on, and otherwise leaves it.
func (r *reader) more() bool {
	if kind := r.peek(); kind != ']' && kind != '}' {
		return r.err == nil
	}
	r.token()
	return false
}

// number gives NaN for any other token.
func (r *reader) number() float64 {
	if t := r.token(); t.Kind() == '0' {
		return t.Float()
	}
	return math.NaN()
}
