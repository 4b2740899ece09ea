package options

import (
	"bytes"
	"encoding/json"
)

// LongestValue bounds the JSON text of any option but zones.
const LongestValue = 1 << 20

// Members are those of a JSON object of options. Decoding one stops at the first sign that it is far too large.
type Members map[string]json.RawMessage

// UnmarshalJSON takes null for no members.
func (m *Members) UnmarshalJSON(text []byte) error {
	*m = Members{}
	decoder := json.NewDecoder(bytes.NewReader(text))
	if open, _ := decoder.Token(); open != json.Delim('{') && open != nil { // The text has been checked.
		return invalid(`this must be an object, such as {"image": "ID"} for an input or {"reduce": 1} for options`)
	}
	for decoder.More() {
		key, _ := decoder.Token()
		name, _ := key.(string)
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		if len(value) > LongestValue && name != "zones" {
			return invalid("%s is %d bytes long, and the limit is %d", Quote(name), len(value), LongestValue)
		}
		if (*m)[name] = value; len(*m) > 2*len(Table) {
			return invalid("the object has more members than there are options, such as %s", Quote(name))
		}
	}
	return nil
}
