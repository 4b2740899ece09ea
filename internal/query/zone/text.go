package zone

import (
	"bytes"
	"sync"
)

// Text is zones as they were written, which is also their JSON form. They are parsed once, however many images they serve.
type Text struct {
	data []byte

	once sync.Once
	list *List
	err  error
}

// NewText keeps data, which must not change.
func NewText(data []byte) *Text { return &Text{data: data} }

// Bytes returns what was written.
func (t *Text) Bytes() []byte { return t.data }

// List returns the outcome of Parse.
func (t *Text) List() (*List, error) {
	t.once.Do(func() { t.list, t.err = Parse(t.data) })
	return t.list, t.err
}

// MarshalJSON implements json.Marshaler.
func (t *Text) MarshalJSON() ([]byte, error) { return t.data, nil }

// UnmarshalJSON implements json.Unmarshaler, for a new Text.
func (t *Text) UnmarshalJSON(data []byte) error {
	t.data = bytes.Clone(data)
	return nil
}
