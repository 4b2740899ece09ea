package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/options"
	"github.com/subband-dev/subband/jobs"
	"github.com/subband-dev/subband/store"
)

const (
	longestJobBody = 256 << 20
	mostInputs     = 1_000_000
	jobExample     = `{"kind": "stats", "inputs": [{"image": "ID"}]}`
)

type object = map[string]json.RawMessage

var jobScopes = map[string]options.Scope{jobs.Stats: options.Stats, jobs.Decode: options.Pixels}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

func readJob(r *http.Request) (kind string, inputs []store.Input, err error) {
	body, err := readObject(r)
	if err != nil {
		return "", nil, err
	}
	members := []string{"kind", "inputs", "options"}
	for _, name := range slices.Sorted(maps.Keys(body)) {
		if slices.ContainsFunc(options.Table, func(o options.Option) bool { return o.Name == name }) {
			return "", nil, invalid(`%s is an option: put it in "options", or in an input`, name)
		} else if !slices.Contains(members, name) {
			return "", nil, invalid("unknown member %s: did you mean %q? A job has kind, inputs and options", options.Quote(name), options.Nearest(name, members))
		}
	}
	_ = json.Unmarshal(body["kind"], &kind) // Whatever is not a known kind is refused next.
	if kind == "validate" {
		return "", nil, invalid(`jobs of kind "validate" are not available in this version: a "stats" job also decodes every block`)
	} else if jobScopes[kind] == 0 {
		return "", nil, invalid(`kind must be "stats" or "decode", as in %s`, jobExample)
	}
	var shared object
	if body["options"] != nil && json.Unmarshal(body["options"], &shared) != nil {
		return "", nil, invalid(`options must be an object, such as {"reduce": 1}`)
	}
	inputs, err = readInputs(body["inputs"], shared, jobScopes[kind])
	return kind, inputs, err
}

func readInputs(list json.RawMessage, shared object, scope options.Scope) ([]store.Input, error) {
	defaults, err := options.FromJSON(shared, scope)
	if err != nil {
		return nil, fmt.Errorf("options: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(list))
	if open, _ := decoder.Token(); open != json.Delim('[') {
		return nil, invalid("inputs must be a list, as in %s", jobExample)
	}
	inputs := []store.Input{}
	for decoder.More() {
		if len(inputs) == mostInputs {
			return nil, fault.New(fault.TooLarge, "a job takes at most %d inputs: split it", mostInputs)
		}
		input, err := readInput(decoder, shared, defaults, scope)
		if err != nil {
			return nil, fmt.Errorf("inputs[%d]: %w", len(inputs), err)
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

func readInput(decoder *json.Decoder, shared object, defaults options.Set, scope options.Scope) (input store.Input, err error) {
	var own object
	if decoder.Decode(&own) != nil {
		return input, invalid(`an input must be an object, such as {"image": "ID"}`)
	}
	if own["images"] != nil {
		return input, invalid(`an input of several images is not available in this version: name one, as in {"image": "ID"}`)
	}
	if json.Unmarshal(own["image"], &input.Image) != nil || input.Image == "" {
		return input, invalid(`an input needs an "image": the id that POST /v1/images gave, as a string`)
	}
	input.Image, input.Options = strings.ToLower(strings.TrimSpace(input.Image)), defaults
	if delete(own, "image"); len(own) > 0 {
		merged := object{}
		maps.Copy(merged, shared)
		maps.Copy(merged, own)
		input.Options, err = options.FromJSON(merged, scope)
	}
	return input, err
}

// readObject reads a JSON body as Windows tools write it too: with a byte-order mark, even in UTF-16.
func readObject(r *http.Request) (object, error) {
	tooLarge := func() error {
		return fault.New(fault.TooLarge, "a job's body is at most %d bytes: split the job", longestJobBody)
	}
	if r.ContentLength > longestJobBody {
		return nil, tooLarge()
	}
	text, err := io.ReadAll(transform.NewReader(http.MaxBytesReader(nil, r.Body, longestJobBody), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, bodyFault(err, tooLarge)
	}
	var body object
	err = json.Unmarshal(text, &body)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:min(syntax.Offset, int64(len(text)))], []byte("\n"))
		return nil, invalid("the body is not JSON (line %d, byte %d: %v): send an object such as %s", line, syntax.Offset, err, jobExample)
	} else if err != nil {
		return nil, invalid("the body must be a JSON object, such as %s", jobExample)
	}
	return body, nil
}
