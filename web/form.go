package web

import (
	"cmp"
	"image"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/subband-dev/subband/internal/ask/report"
	"github.com/subband-dev/subband/internal/query/options"
)

const (
	// quickSamples is the most that a question reads unless it asks for full resolution: a Sentinel-2 band fits.
	quickSamples = 1 << 27
	// Of more bands than this, a question is about those in view.
	mostAskedBands = 8
	mostBins       = 128
	previewSide    = 1024
)

// imageForm is an image page's form, as options of the API.
type imageForm struct {
	picture
	options url.Values
	region  image.Rectangle
	scale   float64 // full-resolution pixels to one that is read, each way
}

// readQuestion takes from the form the options that say which values count.
func (s *Site) readQuestion(r *http.Request) (q imageForm, err error) {
	if q.picture, err = s.picture(r); err != nil {
		return q, err
	}
	form := r.URL.Query()
	q.options = url.Values{}
	for _, name := range []string{"region", "expression", "mask", "nodata", "rescale", "frame", "partial"} {
		if text := strings.TrimSpace(form.Get(name)); text != "" {
			q.options.Set(name, text)
		}
	}
	bands := q.info.Bands
	if bands > mostAskedBands && !q.options.Has("expression") {
		shown := slices.Compact(slices.Sorted(strings.SplitSeq(cmp.Or(form.Get("bands"), "1"), ",")))
		q.options.Set("bands", strings.Join(shown, ","))
		bands = len(shown)
	}
	set, err := options.FromQuery(q.options.Encode(), options.Stats)
	if err != nil {
		return q, err
	}
	q.region, q.scale = image.Rect(0, 0, q.info.Width, q.info.Height), 1
	if region := set.Plan().Region; region != nil {
		q.region = q.region.Intersect(*region)
	}
	if form.Get("exact") == "" {
		q.coarsen(math.Sqrt(float64(q.region.Dx()) * float64(q.region.Dy()) * float64(min(bands, mostAskedBands)) / quickSamples))
	}
	return q, nil
}

// coarsen picks the finest resolution of the file that is smaller by that factor, or else its coarsest.
func (q *imageForm) coarsen(factor float64) {
	level, reduce := 0, 0
	q.scale = 1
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

// An answer is a question with its result.
type answer struct {
	imageForm
	*report.Result
}

func (s *Site) ask(r *http.Request, q imageForm) (a answer, err error) {
	set, err := options.FromQuery(q.options.Encode(), options.Stats)
	if err == nil {
		a.imageForm = q
		a.Result, err = s.Statistics(r.Context(), q.ID, set)
	}
	return a, err
}

func (s *Site) loadStatistics(r *http.Request) (templ.Component, error) {
	q, err := s.readQuestion(r)
	if err != nil {
		return nil, err
	}
	q.options.Set("percentiles", "2,50,98")
	q.options.Set("bins", strconv.Itoa(mostBins))
	// Bins that are narrower than two stored values, and not aligned with them, would draw a comb.
	if c := q.info.Components[0]; c.Depth <= 8 && !c.Signed && !q.info.Palette && !q.options.Has("expression") && !q.options.Has("rescale") {
		q.options.Set("bins", strconv.Itoa(min(1<<c.Depth, mostBins)))
		q.options.Set("range", commaList(0, 1<<c.Depth))
	}
	a, err := s.ask(r, q)
	return statisticsPart(a), err
}

func (q imageForm) statsPath() string { return "/v1/images/" + q.ID + "/stats" }

// pixels is the path that gives the values which the question counts, in a format.
func (q imageForm) pixels(format string) string {
	query := url.Values{"format": {format}}
	for name := range q.options {
		if slices.ContainsFunc(options.Table, func(o options.Option) bool { return o.Name == name && o.Scope&options.Pixels != 0 }) {
			query.Set(name, q.options.Get(name))
		}
	}
	if format == "png" {
		query.Set("window", "auto")
	}
	return withQuery("/v1/images/"+q.ID+"/pixels", query)
}

// preview is the path of a small picture of an expression.
func (q imageForm) preview() string {
	q.options = maps.Clone(q.options)
	q.coarsen(float64(max(q.region.Dx(), q.region.Dy())) / previewSide)
	return q.pixels("png")
}
