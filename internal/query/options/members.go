package options

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// LongestValue bounds the JSON text of any option but zones.
const LongestValue = 1 << 20

// Members are those of a JSON object of options. Decoding one stops at the first sign that it is far too large.
type Members map[string]json.RawMessage

// NewDecoder reads JSON as leniently as encoding/json does, and several times as fast, which matters for megabytes of zones.
func NewDecoder(r io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(r, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// UnmarshalJSON takes null for no members.
func (m *Members) UnmarshalJSON(text []byte) error {
	*m = Members{}
	decoder := NewDecoder(bytes.NewBuffer(text))
	if open, _ := decoder.ReadToken(); open.Kind() != '{' && open.Kind() != 'n' { // The text has been checked.
		return invalid(`this must be an object, such as {"image": "ID"} for an input or {"reduce": 1} for options`)
	}
	for decoder.PeekKind() == '"' {
		key, _ := decoder.ReadToken()
		name := key.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if len(value) > LongestValue && name != "zones" {
			return invalid("%s is %d bytes long, and the limit is %d", Quote(name), len(value), LongestValue)
		}
		if (*m)[name] = bytes.Clone(value); len(*m) > 2*len(Table) {
			return invalid("the object has more members than there are options, such as %s", Quote(name))
		}
	}
	return nil
}
