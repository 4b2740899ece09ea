package options

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/zone"
	"github.com/subband-dev/subband/internal/raster"
)

func text(field func(*Set) *string) setter {
	return func(s *Set, text string) error { *field(s) = text; return nil }
}

func formula(field func(*Set) *string) setter {
	return func(s *Set, text string) error {
		if *field(s) = text; strings.TrimSpace(text) == "" {
			return errors.New("a formula, such as b1*2 or b1>100")
		}
		return nil
	}
}

func flag(field func(*Set) *bool) setter {
	return func(s *Set, text string) (err error) {
		if *field(s), err = strconv.ParseBool(text); err != nil {
			return errors.New("true or false")
		}
		return nil
	}
}

func whole(least, most int, field func(*Set) *int) setter {
	return func(s *Set, text string) (err error) { *field(s), err = integer(text, least, most); return err }
}

// index lets a negative number through, for the file to refuse with its valid range.
func index(field func(*Set) *int) setter {
	return func(s *Set, text string) (err error) {
		if *field(s), err = integer(text, -unbounded, unbounded); err != nil {
			return errors.New("a whole number, 0 or more")
		}
		return nil
	}
}

func number(field func(*Set) **float64) setter {
	return func(s *Set, text string) error {
		f, ok := finite(text)
		if *field(s) = &f; !ok {
			return errors.New("a finite number, with a point before any decimals")
		}
		return nil
	}
}

func numbers(want string, field func(*Set) *[]float64) setter {
	return func(s *Set, text string) error {
		var list []float64
		for element := range strings.SplitSeq(text, ",") {
			f, ok := finite(element)
			if list = append(list, f); !ok {
				return errors.New(want)
			}
		}
		*field(s) = list
		return nil
	}
}

func finite(text string) (float64, bool) {
	f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

func setNodata(s *Set, text string) error {
	if strings.EqualFold(strings.TrimSpace(text), string(analysis.NoNodata)) {
		s.Nodata = analysis.NoNodata
		return nil
	}
	var ok bool
	if s.Nodata, ok = raster.ParseDecimal(text); !ok {
		return errors.New("one number, such as 0 or -9999, or none")
	}
	return nil
}

func setValid(s *Set, text string) error {
	lowText, highText, _ := strings.Cut(text, ",")
	low, lowErr := analysis.ParseNumber(strings.TrimSpace(lowText))
	high, highErr := analysis.ParseNumber(strings.TrimSpace(highText))
	if s.Valid = []analysis.Number{low, high}; lowErr != nil || highErr != nil {
		return errors.New("two numbers lo,hi, such as 1,10000")
	}
	return nil
}

func setGrid(s *Set, text string) error {
	grid, ok := integers(text, 1, unbounded)
	if s.Grid = grid; !ok || len(grid) != 2 {
		return errors.New("a cell's width and height in pixels, each 1 or more, such as 256,256")
	}
	return nil
}

func setZones(s *Set, text string) error {
	if len(text) > LongestZones {
		return fmt.Errorf("at most %d bytes long", LongestZones)
	}
	s.Zones = zone.NewText(label.CleanJSON([]byte(text)))
	return nil
}

func setProfile(s *Set, text string) (err error) {
	const longest = 8 << 10 // each of a job's items stores it
	if len(text) > longest {
		return fmt.Errorf("at most %d bytes long", longest)
	}
	if s.Profile, err = container.ParseProfile(label.CleanJSON([]byte(text))); err != nil {
		return fmt.Errorf(`a JSON object of values that "coding" has, such as {"levels": 5}: %w`, err)
	}
	return nil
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
	if most == unbounded && n <= most {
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
	s.Region = r
	return nil
}

func setBands(s *Set, text string) error {
	bands, ok := integers(strings.ReplaceAll(strings.TrimPrefix(text, "b"), ",b", ","), -unbounded, unbounded) // Results call them b1, b2.
	if s.Bands, s.BandNames = nil, nil; ok {
		s.Bands = bands
	}
	if names := strings.ReplaceAll(text, " ", ""); bandNames.MatchString(names) {
		s.BandNames = strings.Split(names, ",")
	} else if !ok {
		return errors.New("band numbers from 1 to the number of bands, such as 1,3, or a product's bands, such as B04,B08")
	}
	return nil
}

// bandNames matches what may be a list of a product's bands. It is the product that says which it has.
var bandNames = regexp.MustCompile(`^(?:(?:(?i:b\d\d?|b8a|scl|aot|wvp)|[A-Z][A-Z0-9]{1,7})(?:,|$)){1,64}\b$`)

// setRescale tells false from not given, since a stack's default is true.
func setRescale(s *Set, text string) error {
	err := flag(func(s *Set) *bool { return &s.Rescale })(s, text)
	s.Stored = !s.Rescale
	return err
}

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
