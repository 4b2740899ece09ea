package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/store"
)

const (
	longestJobBody = 256 << 20
	// longestValue bounds the options, and each input, which are held in memory one at a time.
	longestValue = options.LongestZones + options.LongestValue
	// A value is held as text, split into its members, and as parsed zones.
	valueCopies = 6
	jobExample  = `{"kind": "stats", "inputs": [{"image": "ID"}]}`
)

type object = options.Members

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

// stageJob keeps a job's body on disk, where its inputs can be read one at a time, and more than once.
func (s *server) stageJob(r *http.Request) (*blob.Staged, error) {
	tooLarge := func() error {
		return fault.New(fault.TooLarge, "a job's body is at most %d bytes: split the job", longestJobBody)
	}
	if r.ContentLength > longestJobBody {
		return nil, tooLarge()
	}
	return s.Store.Blobs().StageScratch(func(w io.Writer) error {
		_, err := io.Copy(w, clientReader{withoutBOM(http.MaxBytesReader(nil, r.Body, longestJobBody)), tooLarge})
		return err
	})
}

// claimValue claims what reading the longest value that a job's body may have takes.
func (s *server) claimValue(ctx context.Context, body *blob.Staged) (release func(), err error) {
	bytes := valueCopies * min(body.Size, longestValue)
	return s.Memory.For(bytes).ClaimUpTo(ctx, bytes)
}

// jobText is a job's body. Its members may come in any order, so the inputs wait for a second reading.
type jobText struct {
	body         *io.SectionReader
	ahead        *io.LimitedReader // what the value in hand may still take of the body
	members      object            // but for the inputs
	inputsAt     int64             // just past the list's opening bracket
	count, most  int
	longestInput int
	example      string // of a body, for messages
}

func readJob(body *io.SectionReader, mostInputs int) (request store.Request, err error) {
	text, err := outlineJob(body, mostInputs, jobExample)
	if err != nil {
		return request, err
	}
	_ = json.Unmarshal(text.members["kind"], &request.Kind) // Whatever is not a known kind is refused next.
	kind := ask.KindNamed(request.Kind)
	if kind == nil {
		return request, invalid(`kind must be one of %s, as in %s`, strings.Join(kindNames(), ", "), jobExample)
	}
	return text.request(kind)
}

// outlineJob checks a body's syntax, and counts its inputs.
func outlineJob(body *io.SectionReader, mostInputs int, example string) (*jobText, error) {
	text := &jobText{body: body, members: object{}, most: mostInputs, example: example}
	text.ahead = &io.LimitedReader{R: bufio.NewReaderSize(body, 64<<10), N: longestValue}
	decoder := options.NewDecoder(text.ahead)
	switch err := text.readOutline(decoder); {
	case err == nil:
		return text, nil
	case fault.CodeOf(err) != "":
		return nil, err
	case text.ahead.N == 0:
		return nil, fault.New(fault.TooLarge, "the value at byte %d is longer than the %d bytes that the options, or one input, may have: "+
			"split the job, or its zones", decoder.InputOffset(), longestValue)
	default:
		return nil, text.explain(decoder.InputOffset(), err)
	}
}

func (t *jobText) request(kind *ask.Kind) (request store.Request, err error) {
	var members object
	if given := t.members["options"]; given != nil {
		if err := members.UnmarshalJSON(given); err != nil {
			return request, fmt.Errorf("options: %w", err)
		}
	}
	shared, err := options.NewShared(members, kind.Scope)
	if err != nil {
		return request, fmt.Errorf("options: %w", err)
	}
	if t.inputsAt == 0 {
		return request, t.noList()
	}
	request.Kind, request.Options, request.Total = kind.Name, shared.Set, t.count
	request.Inputs = func(yield func(store.Input, error) bool) { t.inputs(shared, yield) }
	return request, nil
}

func kindNames() (names []string) {
	for _, kind := range ask.Kinds {
		names = append(names, kind.Name)
	}
	return names
}

func (t *jobText) noList() error { return invalid("inputs must be a list, as in %s", t.example) }

func (t *jobText) readOutline(decoder *jsontext.Decoder) error {
	if open, err := decoder.ReadToken(); err != nil {
		return err
	} else if open.Kind() != '{' {
		return invalid("the body must be a JSON object, such as %s", t.example)
	}
	for decoder.PeekKind() != '}' {
		key, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		if err := t.readMember(decoder, key.String()); err != nil {
			return err
		}
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("more follows the object"), err)
	}
	return nil
}

func (t *jobText) readMember(decoder *jsontext.Decoder, name string) error {
	known := []string{"kind", "inputs", "options"}
	switch {
	case slices.ContainsFunc(options.Table, func(o options.Option) bool { return o.Name == name && o.Scope != options.Jobs }):
		return invalid(`%s is an option: put it in "options", or in an input`, name)
	case !slices.Contains(known, name):
		return invalid("unknown member %s: did you mean %q? A job has kind, inputs and options", options.Quote(name), options.Nearest(name, known))
	case t.members[name] != nil || name == "inputs" && t.inputsAt > 0:
		return invalid("%s is given more than once: give it once", name)
	case name != "inputs":
		t.ahead.N = longestValue
		value, err := decoder.ReadValue()
		t.members[name] = bytes.Clone(value)
		return err
	}
	if open, err := decoder.ReadToken(); err != nil {
		return err
	} else if open.Kind() != '[' {
		return t.noList()
	}
	for t.inputsAt = decoder.InputOffset(); decoder.PeekKind() != ']'; t.count++ {
		if t.count == t.most {
			return fault.New(fault.TooLarge, "the job has more inputs than the %d that --max-items allows: split it", t.most)
		}
		t.ahead.N = longestValue
		input, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		t.longestInput = max(t.longestInput, len(input))
	}
	_, err := decoder.ReadToken()
	return err
}

// explain places a syntax error in the value at offset. A Decoder that has given out tokens cannot do so itself.
func (t *jobText) explain(offset int64, cause error) error {
	rest := bufio.NewReader(io.NewSectionReader(t.body, offset, longestValue))
	for next, err := rest.Peek(1); err == nil && strings.IndexByte(",: \t\r\n", next[0]) >= 0; next, err = rest.Peek(1) {
		offset++
		_, _ = rest.Discard(1) // It has been peeked at.
	}
	var value json.RawMessage
	err := json.NewDecoder(rest).Decode(&value)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset, cause = offset+syntax.Offset, syntax
	} else if err != nil {
		offset, cause = t.body.Size(), errors.New("unexpected end of JSON input")
	}
	line := lineCounter(1)
	if _, err := io.Copy(&line, io.NewSectionReader(t.body, 0, offset)); err != nil {
		return err
	}
	return invalid("the body is not JSON (line %d, byte %d: %v): send an object such as %s", line, offset, cause, t.example)
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

func (t *jobText) inputs(shared *options.Shared, yield func(store.Input, error) bool) {
	decoder := json.NewDecoder(bufio.NewReaderSize(io.NewSectionReader(t.body, t.inputsAt-1, t.body.Size()), 64<<10))
	_, err := decoder.Token()
	for index := range t.count {
		var input store.Input
		if err == nil {
			input, err = readInput(decoder, shared)
		}
		if err != nil {
			yield(input, fmt.Errorf("inputs[%d]: %w (before byte %d)", index, err, t.inputsAt-1+decoder.InputOffset()))
			return
		}
		if !yield(input, nil) {
			return
		}
	}
}

func readInput(decoder *json.Decoder, shared *options.Shared) (input store.Input, err error) {
	var own object
	if err := decoder.Decode(&own); err != nil {
		return input, err
	}
	input.Image, input.Options, err = shared.Input(own)
	return input, err
}
