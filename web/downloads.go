package web

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/a-h/templ"

	names "github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/view/iiif"
)

const previewSide = 1024

// A download is a link to a file.
type download struct{ label, path, name string }

// downloads are those of an address: the values that its statistics count, and the picture that it shows.
type downloads struct {
	imageForm
	values      []download
	png         download
	pictureSize image.Point
}

var extensions = map[string]string{"npy": ".npy", "tiff": ".tif", "png": ".png"}

func (s *Site) loadDownloads(r *http.Request) (templ.Component, error) {
	q, err := s.readForm(r)
	if err != nil || q.region.Empty() {
		return templ.NopComponent, nil //nolint:nilerr // The statistics, just above, say what is wrong.
	}
	d := downloads{imageForm: q.quick()}
	d.values = []download{d.valuesAs("NumPy", "npy"), d.valuesAs("TIFF", "tiff")}
	set, err := parseOptions(q.lookOptions(), options.Pixels)
	if err != nil {
		return downloadsPart(d), nil //nolint:nilerr // The window is wrong, which the picture says.
	}
	region := commaList(q.region.Min.X, q.region.Min.Y, q.region.Dx(), q.region.Dy())
	request, err := iiif.Parse(image.Pt(q.info.Width, q.info.Height), region, "max", "0", "default.png")
	if err != nil {
		return nil, err
	}
	d.pictureSize = request.Size
	bands := ""
	if q.lookOptions().Has("bands") || q.countsOnlyShown() {
		bands = q.shownNames()
	}
	d.png = download{"PNG", iiifBase(q.ID, set.Look()) + "/" + request.Canonical(), q.fileName(bands, request.Size != q.region.Size(), ".png")}
	return downloadsPart(d), nil
}

func (q imageForm) valuesAs(label, format string) download {
	what := ""
	if q.options.Has("expression") {
		what = "maths"
	} else if q.downloadsOneBand() {
		what = q.shown[0].Name
	} else if q.countsOnlyShown() {
		what = q.shownNames()
	}
	return download{label, q.link("pixels", url.Values{"format": {format}, "window": {q.options.Get("window")}}, "exact"), q.fileName(what, q.scale > 1, extensions[format])}
}

// downloadsOneBand holds where the bands differ in size, which no array allows. A product's are put on one grid.
func (q imageForm) downloadsOneBand() bool {
	return !q.oneGrid && !q.isProduct() && !q.options.Has("expression")
}

func (s *Site) servePixels(w http.ResponseWriter, r *http.Request) error {
	q, err := s.readForm(r)
	if err != nil {
		return err
	}
	format, err := q.choice("format", "npy", "tiff", "png")
	if err != nil {
		return err
	}
	q = q.quick()
	if format == "png" {
		q = q.with("window", cmp.Or(q.address.Get("window"), "auto"))
	}
	set, err := parseOptions(q.pixelOptions(format), options.Pixels)
	if err != nil {
		return err
	}
	return s.Pixels(w, r, set, q.valuesAs("", format).name)
}

// pixelOptions ask for the values that the question counts.
func (q imageForm) pixelOptions(format string) url.Values {
	query := url.Values{"format": {format}}
	for _, o := range options.Table {
		if o.Scope&options.Pixels != 0 && q.options.Has(o.Name) {
			query.Set(o.Name, q.options.Get(o.Name))
		}
	}
	if q.downloadsOneBand() {
		query.Set("bands", q.bandKey(q.shown[0].Number))
	}
	return query
}

// stretched returns a form for a picture of an expression. A ratio has outliers, which would leave the rest one grey.
func (a answer) stretched() (q imageForm, black, white analysis.Number) {
	figures := statisticsOf(a.Bands[0])
	for _, ends := range [][2]string{{"percentile_2", "percentile_98"}, {"min", "max"}} {
		black, white = find(figures, ends[0]), find(figures, ends[1])
		if span := white.Float64() - black.Float64(); span > 0 && !math.IsInf(span, 0) {
			return a.with("window", string(black+","+white)), black, white
		}
	}
	return a.with("window", "auto"), "", ""
}

// preview is the path of a small picture of an expression.
func (q imageForm) preview() string {
	q.coarsen(float64(max(q.region.Dx(), q.region.Dy())) / previewSide)
	return withQuery("/v1/images/"+q.ID+"/pixels", q.pixelOptions("png"))
}

func (q imageForm) shownNames() string {
	var shown []string
	for _, band := range q.shown {
		shown = append(shown, band.Name)
	}
	return strings.Join(shown, "-")
}

var oddInAName = regexp.MustCompile(`[^\pL\pM\pN ._-]+`)

// plainName gives the last part of a name, as any file system and curl take it.
func plainName(name string) string {
	const longest = 120 // bytes, which leaves room for the rest of a name of 255
	name = strings.Trim(oddInAName.ReplaceAllString(path.Base(name), "_"), " .-")
	return cmp.Or(strings.ToValidUTF8(name[:min(len(name), longest)], ""), "_")
}

// fileName tells what a download holds, as in "scan_frame3_x10_y20_64x48.npy".
func (q imageForm) fileName(what string, reduced bool, extension string) string {
	parts := []string{plainName(names.WithoutExtension(q.label()))}
	if what != "" {
		parts = append(parts, what)
	}
	if q.info.Frames > 1 {
		parts = append(parts, "frame"+q.options.Get("frame"))
	}
	if r := q.region; q.options.Has("region") {
		parts = append(parts, fmt.Sprintf("x%d_y%d_%dx%d", r.Min.X, r.Min.Y, r.Dx(), r.Dy()))
	}
	if reduced {
		parts = append(parts, "reduced")
	}
	return strings.Join(parts, "_") + extension
}
