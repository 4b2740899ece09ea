package web

import (
	"cmp"
	"context"
	"image"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/view"
)

const (
	// quickSamples is the most that a question reads unless it asks for full resolution: a Sentinel-2 band fits.
	quickSamples = 1 << 27
	// Of more bands than this, a question is about those in view.
	mostAskedBands = 8
)

// countingNames are those of the address that say which values count.
var countingNames = []string{"frame", "bands", "color", "rescale", "nodata", "partial", "valid", "region", "expression", "mask"}

// colorChoices are those that leave an image its number of bands.
var colorChoices = []string{"auto", "rgb", "ycbcr"}

// imageForm is the address of an image's page, as options of the API. Every part of the page is made from one.
type imageForm struct {
	picture
	address url.Values

	options url.Values  // that say which values count
	shown   []view.Band // in the picture
	rgb     []view.Band // red, green and blue in the picture, or else in the file's usual one; or nil
	units   container.Units
	oneGrid bool // the bands are of one size

	region image.Rectangle
	scale  float64 // full-resolution pixels to one that is read, each way
}

// only copies those of the named values that are not blank.
func only(values url.Values, names ...string) url.Values {
	kept := url.Values{}
	for _, name := range names {
		if text := strings.TrimSpace(values.Get(name)); text != "" {
			kept.Set(name, text)
		}
	}
	return kept
}

// link is the path of something that is made from the address's values that count, and from some more.
func (q imageForm) link(file string, query url.Values, more ...string) string {
	maps.Copy(query, only(q.address, slices.Concat(countingNames, more)...))
	return withQuery("/images/"+q.ID+"/"+file, query)
}

// parseOptions takes values as they were typed, so its errors tell of no escapes.
func parseOptions(values url.Values, scope options.Scope) (set options.Set, err error) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if err := set.Apply(name, values.Get(name), scope); err != nil {
			return set, err
		}
	}
	return set, set.Check()
}

// readForm fills in the defaults of the page, which differ from the API's: one frame, and the file's own units.
func (s *Site) readForm(r *http.Request) (q imageForm, err error) {
	if q.picture, err = s.picture(r); err != nil {
		return q, err
	}
	q.address = r.URL.Query()
	if _, err := q.choice("color", colorChoices...); err != nil {
		return q, err
	}
	q.options = only(q.address, "frame", "bands", "color")
	if q.info.Frames > 1 && !q.options.Has("frame") {
		q.options.Set("frame", "0")
	}
	if q.inUnits() || q.isStack() && q.info.HasUnits() {
		q.options.Set("rescale", strconv.FormatBool(q.inUnits()))
	}
	if q.isPartial() || q.address.Get("partial") == "true" {
		q.options.Set("partial", "true")
	}
	if err := s.findBands(r.Context(), &q); err != nil {
		return q, err
	}
	maps.Copy(q.options, only(q.address, "valid", "region", "expression", "mask"))
	if q.options.Del("bands"); q.countsOnlyShown() && !q.options.Has("expression") {
		q.options.Set("bands", q.shownBands())
	}
	if err := q.setNodata(q.countedBands()); err != nil {
		return q, err
	}
	set, err := parseOptions(q.options, options.Stats)
	if err != nil {
		return q, err
	}
	q.region, q.scale = image.Rect(0, 0, q.info.Width, q.info.Height), 1
	if region := set.Plan().Region; region != nil {
		q.region = q.region.Intersect(*region)
	}
	return q, nil
}

func (s *Site) findBands(ctx context.Context, q *imageForm) error {
	take := func(m *view.Renderer, _ view.Look) error {
		if q.shown == nil {
			q.shown, q.units, q.oneGrid = m.Bands(), m.Units(), m.HasOneGrid()
		}
		if m.IsRGB() {
			q.rgb = m.Bands()
		}
		return nil
	}
	err := s.withRenderer(ctx, q.ID, q.options, take)
	if err == nil && q.rgb == nil && q.options.Has("bands") {
		err = s.withRenderer(ctx, q.ID, only(q.options, "frame", "color", "partial"), take)
	}
	return err
}

// withRenderer opens an image under some of IIIF's options.
func (s *Site) withRenderer(ctx context.Context, id string, query url.Values, use func(*view.Renderer, view.Look) error) error {
	set, err := parseOptions(query, options.Pixels)
	if err != nil {
		return err
	}
	opened, err := s.Catalog.Open(ctx, id)
	if err != nil {
		return err
	}
	defer opened.Release()
	input, err := opened.Input(id)
	if err != nil {
		return err
	}
	m, err := s.Views.Open(input, set.Look())
	if err != nil {
		return err
	}
	return use(m, set.Look())
}

// countsOnlyShown holds of a product too, whose bands differ in their units and grids.
func (p picture) countsOnlyShown() bool { return p.info.Bands > mostAskedBands || p.isProduct() }

// countedBands gives their numbers. Those in view stand for an expression's.
func (q imageForm) countedBands() (numbers []int) {
	if q.countsOnlyShown() || q.options.Has("expression") {
		for _, band := range q.shown {
			numbers = append(numbers, band.Number)
		}
		return numbers
	}
	for number := range q.info.Bands {
		numbers = append(numbers, number+1)
	}
	return numbers
}

// shownBands is a value of the option bands.
func (q imageForm) shownBands() string {
	var keys []string
	for _, band := range q.shown {
		keys = append(keys, q.bandKey(band.Number))
	}
	return strings.Join(keys, ",")
}

// with returns a form that has an option more.
func (q imageForm) with(name, value string) imageForm {
	q.options = maps.Clone(q.options)
	q.options.Set(name, value)
	return q
}

// quick returns a form that reads a lower resolution, if it has many samples and the address does not ask for all.
func (q imageForm) quick() imageForm {
	if q.address.Get("exact") != "true" {
		q.coarsen(math.Sqrt(float64(q.region.Dx()) * float64(q.region.Dy()) * float64(len(q.countedBands())) / quickSamples))
	}
	return q
}

// coarsen picks the finest resolution of the file that is smaller by that factor, or else its coarsest.
func (q *imageForm) coarsen(factor float64) {
	level, reduce := 0, 0
	q.options, q.scale = maps.Clone(q.options), 1
	for l := range max(len(q.info.Pyramid), 1) {
		for r := range q.info.Levels + 1 {
			scale := math.Ldexp(1, r)
			if l > 0 {
				scale *= q.info.Pyramid[l].Downsample[0]
			}
			// Of two alike, the later is a slide's own level, which has fewer tiles to read.
			if factor > 1 && (q.scale < factor && scale >= q.scale || scale >= factor && scale <= q.scale) {
				q.scale, level, reduce = scale, l, r
			}
		}
	}
	for name, n := range map[string]int{"level": level, "reduce": reduce} {
		if q.options.Del(name); n > 0 {
			q.options.Set(name, strconv.Itoa(n))
		}
	}
}

// choice reads a menu's value from the address. The first of the choices is the default.
func (q imageForm) choice(name string, choices ...string) (string, error) {
	text := cmp.Or(q.address.Get(name), choices[0])
	if !slices.Contains(choices, text) {
		return "", invalid("%s is %s, but must be one of %s", name, options.Quote(text), strings.Join(choices, ", "))
	}
	return text, nil
}

// An answer is a question with its result.
type answer struct {
	imageForm
	*report.Result
}

func (s *Site) ask(r *http.Request, q imageForm) (a answer, err error) {
	set, err := parseOptions(q.options, options.Stats)
	if err == nil {
		a.imageForm = q
		a.Result, err = s.Statistics(r.Context(), q.ID, set)
	}
	return a, err
}

func (q imageForm) statsPath() string { return "/v1/images/" + q.ID + "/stats" }
