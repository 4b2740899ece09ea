package options_test

import (
	"encoding/json"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
)

const anywhere = options.Stats | options.Pixels | options.Upload

func members(t testing.TB, object string) (m map[string]json.RawMessage) {
	t.Helper()
	if err := json.Unmarshal([]byte(object), &m); err != nil {
		t.Fatal(err)
	}
	return m
}

func wantRefusal(t *testing.T, what string, err error, phrase string) {
	t.Helper()
	if fault.CodeOf(err) != fault.InvalidRequest || !strings.Contains(err.Error(), phrase) {
		t.Errorf("%s: got %v, want a refusal with %q", what, err, phrase)
	}
}

func TestEveryExampleIsTakenAlikeFromAQueryAndFromJSON(t *testing.T) {
	for _, o := range options.Table {
		var fromQuery, fromJSON options.Set
		value := map[string]string{"string": `"` + o.Example + `"`, "array": "[" + o.Example + "]"}[o.Type]
		if value == "" {
			value = o.Example
		}
		if err := fromQuery.Apply(o.Name, o.Example, o.Scope); err != nil {
			t.Error(err)
		}
		if err := fromJSON.ApplyJSON(map[string]json.RawMessage{o.Name: []byte(value)}, o.Scope); err != nil {
			t.Error(err)
		}
		if !reflect.DeepEqual(fromQuery, fromJSON) || reflect.ValueOf(fromQuery).IsZero() && o.Example != "0" && o.Example != "false" || o.Meaning == "" {
			t.Errorf("%s: a query gives %+v, and JSON %+v", o.Name, fromQuery, fromJSON)
		}
	}
}

func TestSpellings(t *testing.T) {
	for query, want := range map[string]string{
		"":                                    `{}`,
		"&reduce=2.0&&reduce=2.0":             `{"reduce":2}`,
		"bands=3,+1":                          `{"bands":[3,1]}`,
		"region=0&region=0&region=5&region=5": `{"region":[0,0,5,5]}`,
		"bands=b3,b1&format=tif":              `{"bands":[3,1],"band_names":["b3","b1"],"format":"tiff"}`,
		"frame=0&partial=True":                `{"frame":0,"partial":true}`,
		"nodata=-3.4E%2B38&offset=+5":         `{"nodata":-3.4e+38,"offset":5}`,
		"nodata=18446744073709551615":         `{"nodata":18446744073709551615}`,
		"nodata=nan":                          `{"nodata":"NaN"}`,
		"nodata=None":                         `{"nodata":"none"}`,
		"valid=0,inf":                         `{"valid":[0,"Infinity"]}`,
		"expression=(b2-b1)/(b2%2Bb1)":        `{"expression":"(b2-b1)/(b2+b1)"}`,
		"expression=b1+%2B+b2":                `{"expression":"b1 + b2"}`,
		"expression=b1+*+2":                   `{"expression":"b1 * 2"}`,
		"expression=b1%20%2B%20b2":            `{"expression":"b1 + b2"}`,
		"expression=b1*1e%2B3;b2":             `{"expression":"b1*1e+3;b2"}`,
		"mask=b1+not+in+(4,5)":                `{"mask":"b1 not in (4,5)"}`,
		"zones=[[0,+0,+4,+4]]":                `{"zones":[[0,0,4,4]]}`,
		"window=-1e3,1e%2B3&format=png":       `{"format":"png","window":[-1000,1000]}`,
		"name=" + url.QueryEscape("a+b c"):    `{"name":"a+b c"}`,
	} {
		set, err := options.FromQuery(query, anywhere)
		if got, _ := json.Marshal(set); err != nil || string(got) != want {
			t.Errorf("%s gives %s and %v, want %s", query, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for query, phrase := range map[string]string{
		"percentile=2":               `did you mean "percentiles"`,
		"no_data=0":                  `did you mean "nodata"`,
		"expresion=b1":               `did you mean "expression"`,
		"bidx=1":                     `did you mean "bands"`,
		"resampling=cubic":           `"resampling". This request takes`,
		"mask=b1>5&&b2<9":            "%26",
		"wait=1s":                    "does not apply",
		"nodata=nothing":             "one number",
		"valid=9,1":                  "low and then high",
		"scale=0,5":                  "a point before",
		"scale=1&rescale=true":       "leave out",
		"percentiles=101":            "from 0 to 100",
		"bins=70000":                 "65536",
		"bins=2&categorical=true":    "leave out",
		"range=1":                    "two finite numbers",
		"grid=0,4":                   "1 or more",
		"zones={":                    "JSON",
		"expression=":                "a formula",
		"expression=(b1%2Bb2":        "(b1+b2",
		"reduce=1&reduce=2":          "more than once",
		"bands=1,2&bands=3":          "more than once",
		"name=100%":                  "%25",
		"frame=99999999999999999999": "whole number",
	} {
		_, err := options.FromQuery(query, anywhere)
		wantRefusal(t, query, err, phrase)
	}
}

func TestAnInputGoesOverItsJob(t *testing.T) {
	shared, err := options.NewShared(members(t, `{"reduce": 1, "nodata": 0, "zones": [[0,0,1,1]], "zones_crs": "pixel"}`), options.Stats)
	if err != nil {
		t.Fatal(err)
	}
	for input, want := range map[string]string{
		`{"image": " A "}`: `a {"reduce":1,"nodata":0,"zones_crs":"pixel","job_zones":true}`,
		`{"image": "a", "reduce": null, "nodata": "7"}`: `a {"nodata":7,"zones_crs":"pixel","job_zones":true}`,
		`{"image": "a", "zones": [[1,1,1,1]]}`:          `a {"reduce":1,"nodata":0,"zones":[[1,1,1,1]],"zones_crs":"pixel"}`,
		`{"images": {"z": "b", "y": {"image": "a", "bands": 2}}, "nodata": null, "zones": null, "zones_crs": null}`: `b {"reduce":1,` +
			`"images":[{"name":"z","image":"b"},{"name":"y","image":"a","options":{"bands":[2]}}]}`,
	} {
		image, set, err := shared.Input(members(t, input))
		if got, _ := json.Marshal(set); err != nil || image+" "+string(got) != want {
			t.Errorf("%s gives %s %s and %v, want %s", input, image, got, err, want)
		}
	}
	for input, phrase := range map[string]string{
		`{"image": "a", "images": {"b": "b"}}`:         "not both",
		`{"id": "a"}`:                                  `did you mean "image"`,
		`{"image": "a", "options": {}}`:                "each option by itself",
		`{"images": ["a"]}`:                            "one image or more",
		`{"images": {"a": "a", "a": "b"}}`:             "more than once",
		`{"images": {"a": {"offset": 1}}}`:             `images["a"]: an "image" is needed`,
		`{"images": {"a": {"image": "a", "bins": 2}}}`: "does not apply",
	} {
		_, _, err := shared.Input(members(t, input))
		wantRefusal(t, input, err, phrase)
	}
}

// checkOutcome wants a refusal that is the client's, or options that are the same after being stored.
func checkOutcome(t *testing.T, set options.Set, err error) {
	if err != nil {
		if code := fault.CodeOf(err); code != fault.InvalidRequest && code != fault.TooLarge {
			t.Fatalf("%v has the code %q", err, code)
		}
		return
	}
	var loaded options.Set
	stored, err := json.Marshal(set)
	if err == nil {
		err = json.Unmarshal(stored, &loaded)
	}
	if err != nil || !reflect.DeepEqual(loaded.Plan(), set.Plan()) || !reflect.DeepEqual(loaded.Encoding(), set.Encoding()) ||
		!reflect.DeepEqual(loaded.Reading, set.Reading) || loaded.Check() != nil {
		t.Fatalf("%+v is stored as %s, and comes back as %+v: %v", set, stored, loaded, err)
	}
}

func FuzzQuery(f *testing.F) {
	for _, o := range options.Table {
		f.Add(o.Name + "=" + o.Example + "&mask=b1%2Bb2+>0")
	}
	f.Fuzz(func(t *testing.T, query string) {
		set, err := options.FromQuery(query, anywhere)
		checkOutcome(t, set, err)
	})
}

func FuzzInput(f *testing.F) {
	f.Add(`{"percentiles": [2, 98], "zones": [[0,0,1,1]]}`, `{"image": "a", "region": "0,0,4,4", "valid": [0, "inf"]}`)
	f.Add(`{"expression": ["a+b", "a"]}`, `{"images": {"a": "a", "b": {"image": "b", "offset": -1000}}}`)
	f.Fuzz(func(t *testing.T, job, input string) {
		var common, own map[string]json.RawMessage
		if json.Unmarshal([]byte(job), &common) != nil || json.Unmarshal([]byte(input), &own) != nil {
			return
		}
		shared, err := options.NewShared(common, options.Stats)
		if checkOutcome(t, shared.Set, err); err == nil {
			_, set, err := shared.Input(own)
			checkOutcome(t, set, err)
		}
	})
}
