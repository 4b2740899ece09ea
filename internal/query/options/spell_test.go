package options

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestMembersUndoFromJSON(t *testing.T) {
	more := map[string][]string{"bands": {"B04,b8", "b1,b2"}, "rescale": {"false"}, "window": {"-1.5,2"}, "nodata": {"none", "nan", "-9999"}, "valid": {"-inf,0"}}
	for _, o := range Table {
		for _, scope := range []Scope{Stats, Pixels, Validate, Transcode} {
			if o.Scope&scope == 0 || o.Name == "zones" {
				continue
			}
			for _, text := range append(more[o.Name], o.Example) {
				var want, got Set
				if err := want.Apply(o.Name, text, scope); err != nil {
					t.Fatal(err)
				}
				members := want.Members(scope)
				if err := got.ApplyJSON(members, scope); err != nil || len(members) > 1 || !reflect.DeepEqual(got, want) {
					t.Errorf("%s=%s is spelled %s, which gives %+v: %v", o.Name, text, members, got, err)
				}
			}
		}
	}
}

func TestAnInputIsSpelledAsItWasGiven(t *testing.T) {
	const images = `{"z":{"image":"a","offset":-1000},"b":{"image":"c"}}`
	parse := func(text string) (members Members) {
		if err := json.Unmarshal([]byte(text), &members); err != nil {
			t.Fatal(err)
		}
		return members
	}
	shared, err := NewShared(parse(`{"reduce": 1, "nodata": 0, "expression": "z-b"}`), Stats)
	if err != nil {
		t.Fatal(err)
	}
	_, o, err := shared.Input(parse(`{"reduce": null, "nodata": 0, "bins": 4, "images": ` + images + `}`))
	own := mustMarshal(o.Overrides(shared.Members(Stats), Stats))
	if err != nil || string(own) != `{"bins":4,"reduce":null}` || string(o.SpellImages()) != images {
		t.Errorf("got %s and %s: %v", own, o.SpellImages(), err)
	}
}
