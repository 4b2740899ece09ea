package options

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Scope is a set of things that a route does. An option applies where the scopes meet.
type Scope uint

// The scopes.
const (
	Stats      Scope = 1 << iota // asks for statistics
	Pixels                       // asks for pixels
	Validate                     // checks a file against the standard
	Input                        // is an input of a job
	NamedImage                   // is one of an input's several images
	Upload                       // has a file in its body
	OneShot                      // asks about the file in its body
	Paged                        // lists
	Items                        // lists a job's items
	Waitable                     // reads one job

	question = Stats | Pixels
)

// Option describes one name. Type is its JSON Schema type; a query separates an array's elements by commas.
type Option struct {
	Name    string
	Scope   Scope
	Type    string
	Choices []string // the allowed values, if they are few
	Meaning string

	// set is nil for a name that is reserved for a later version.
	set func(s *Set, text string) error
}

// Reserved reports whether this version refuses the option.
func (o Option) Reserved() bool { return o.set == nil }

// Limits of values. Those that depend on the file are checked against it later.
const (
	LongestName  = 1024
	LongestZones = 64 << 20
	LongestPage  = 10000
	mostBands    = 16384   // T.800 table A.9
	farthest     = 1 << 40 // beyond any canvas, and safe to add
)

// Table lists every option.
var Table = []Option{
	{"backend", question, "string", []string{"auto", "gpu", "cpu"}, "Where to decode. `gpu` fails rather than use the CPU.",
		func(s *Set, v string) error { s.Backend = v; return nil }},
	{"region", question, "array", nil, "x, y, width and height in full-resolution pixels, cropped at the border.", setRegion},
	{"reduce", question, "integer", nil, "Resolution levels to drop.",
		func(s *Set, v string) (err error) { s.Reduce, err = integer(v, 0, math.MaxInt32); return err }},
	{"layers", question, "integer", nil, "Quality layers to read.",
		func(s *Set, v string) (err error) { s.Layers, err = integer(v, 1, math.MaxInt32); return err }},
	{"bands", question, "array", nil, "The bands to read, counted from 1.", setBands},
	{"color", question, "string", []string{"auto", "raw"}, "`auto` applies what the container declares; `raw` gives the codestream's components.",
		func(s *Set, v string) error { s.Color = v; return nil }},

	{"format", Pixels, "string", []string{"npy", "raw", "png", "tiff", "jpeg"}, "The file format of the pixels.", setFormat},
	{"layout", Pixels, "string", []string{"hwc", "chw"}, "The order of the axes in `npy` and `raw`.",
		func(s *Set, v string) error { s.Layout = v; return nil }},
	{"window", Pixels, "string", nil, "`low,high` or `auto`: the values that an 8-bit view maps to 0 and 255.", setWindow},

	{"name", Upload | Input, "string", nil, "A label for the file.", setName},
	{"store", OneShot, "boolean", nil, "`false` keeps neither the file nor its result.", setStore},
	{"wait", Waitable, "string", nil, "How long to wait for a final state, such as `30s`.", setWait},
	{"format", Items, "string", []string{"json", "ndjson", "csv"}, "`json` is paged; the others stream every item.", setFormat},
	{"cursor", Paged, "string", nil, "The `next` of the page before.",
		func(s *Set, v string) error { s.Cursor = v; return nil }},
	{"limit", Paged, "integer", nil, "The most entries in a page.",
		func(s *Set, v string) (err error) { s.Limit, err = integer(v, 1, LongestPage); return err }},

	{Name: "frame", Scope: question}, {Name: "level", Scope: question}, {Name: "partial", Scope: question},
	{Name: "nodata", Scope: question}, {Name: "valid", Scope: question},
	{Name: "scale", Scope: question}, {Name: "offset", Scope: question}, {Name: "rescale", Scope: question},
	{Name: "expression", Scope: question}, {Name: "mask", Scope: question},
	{Name: "ddof", Scope: Stats}, {Name: "percentiles", Scope: Stats}, {Name: "method", Scope: Stats},
	{Name: "bins", Scope: Stats}, {Name: "range", Scope: Stats}, {Name: "categorical", Scope: Stats},
	{Name: "grid", Scope: Stats}, {Name: "zones", Scope: Stats}, {Name: "dtype", Scope: Upload},
}

func integer(text string, least, most int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		// Many JSON writers spell a whole number 2.0.
		if f, floatErr := strconv.ParseFloat(strings.TrimSpace(text), 64); floatErr == nil && f == math.Trunc(f) && math.Abs(f) <= farthest {
			n, err = int(f), nil
		}
	}
	if err == nil && least <= n && n <= most {
		return n, nil
	}
	if most == math.MaxInt32 && n <= most {
		return 0, fmt.Errorf("a whole number, %d or more", least)
	}
	return 0, fmt.Errorf("a whole number from %d to %d", least, most)
}

func integers(text string, least, most int) (list []int, ok bool) {
	for field := range strings.SplitSeq(text, ",") {
		n, err := integer(field, least, most)
		if err != nil || len(list) == mostBands {
			return nil, false
		}
		list = append(list, n)
	}
	return list, true
}

func setRegion(s *Set, text string) error {
	r, ok := integers(text, -farthest, farthest)
	if !ok || len(r) != 4 {
		return errors.New("four whole numbers x,y,w,h, such as 0,0,512,512")
	}
	if r[2] < 1 || r[3] < 1 {
		return errors.New("x,y,w,h with a width and a height of 1 or more: this region is empty")
	}
	s.Region = r
	return nil
}

func setBands(s *Set, text string) error {
	bands, ok := integers(text, 1, mostBands)
	if !ok {
		return errors.New("band numbers from 1 to the number of bands, such as 1,3")
	}
	s.Bands = bands
	return nil
}

func setFormat(s *Set, text string) error { s.Format = text; return nil }

func setWindow(s *Set, text string) error {
	if text == "auto" {
		s.AutoWindow = true
		return nil
	}
	lowText, highText, _ := strings.Cut(text, ",")
	low, lowErr := strconv.ParseFloat(strings.TrimSpace(lowText), 64)
	high, highErr := strconv.ParseFloat(strings.TrimSpace(highText), 64)
	if span := high - low; lowErr != nil || highErr != nil || !(span > 0) || math.IsInf(span, 0) {
		return errors.New("auto, or two numbers lo,hi with lo below hi")
	}
	s.Window = []float64{low, high}
	return nil
}

func setName(s *Set, text string) error {
	if len(text) > LongestName {
		return fmt.Errorf("at most %d bytes long", LongestName)
	}
	s.Name = text
	return nil
}

func setStore(s *Set, text string) error {
	store, err := strconv.ParseBool(text)
	if err != nil {
		return errors.New("true or false")
	}
	s.Transient = !store
	return nil
}

func setWait(s *Set, text string) error {
	wait, err := time.ParseDuration(text)
	if err != nil {
		wait, err = time.ParseDuration(text + "s") // A bare number counts seconds.
	}
	if err != nil || wait < 0 {
		return errors.New("a duration, such as 30s or 2m")
	}
	s.Wait = wait
	return nil
}
