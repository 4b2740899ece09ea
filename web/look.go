package web

import (
	"encoding/json"
	"image"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/view"
	"github.com/subband-dev/subband/internal/view/iiif"
)

// Tiles are JPEG only where PNG would be slow: of more pixels than this, with no transparency and no classes.
const mostLosslessPixels = 1 << 22

// A look is the picture that an address comes to. Its JSON form is the Look of viewer.js.
type look struct {
	Tiles       iiif.Info `json:"tiles"`
	TileFormat  string    `json:"tileFormat"`
	Categorical bool      `json:"categorical"`

	Bands      []lookBand `json:"bands"`
	UsualIsRGB bool       `json:"usualIsRGB"`
	Window     [2]float64 `json:"window"`
	Inverted   bool       `json:"inverted"`

	Values  string            `json:"values"` // the options of /pixels that give them as the page shows them
	Unit    string            `json:"unit"`
	Rescale *container.Linear `json:"rescale"` // of the first band, whether or not it applies; null for a table
	Nodata  string            `json:"nodata"`  // the file's own
}

type lookBand struct {
	Key    string `json:"key"`
	Name   string `json:"name"`
	Origin [2]int `json:"origin"`
	Step   [2]int `json:"step"`
	// Lattice is the rescale that its values come from, if they are rescaled integers. It lets the page undo float32's rounding.
	Lattice *container.Linear `json:"lattice"`
}

// lookOptions are IIIF's.
func (q imageForm) lookOptions() url.Values {
	query := only(q.options, "frame", "color", "rescale", "partial", "nodata")
	maps.Copy(query, only(q.address, "bands", "window"))
	return query
}

func (s *Site) serveLook(w http.ResponseWriter, r *http.Request) error {
	q, err := s.readForm(r)
	if err != nil {
		return err
	}
	if low, high, isRange := strings.Cut(q.address.Get("window"), ","); isRange && analysis.Number(low).Float64() >= analysis.Number(high).Float64() {
		return invalid("The ends of the window are %.40s and %.40s, but the first must be below the second.", low, high)
	}
	pair := func(p image.Point) [2]int { return [2]int{p.X, p.Y} }
	l := look{Values: only(q.options, "frame", "color", "rescale", "partial").Encode(), Nodata: q.declaredNodata(), UsualIsRGB: q.rgb != nil}
	for _, band := range q.shown {
		b := lookBand{Key: q.bandKey(band.Number), Name: band.Name, Origin: pair(band.Origin), Step: pair(band.Step)}
		if q.inUnits() && q.units.Table == nil && !q.hasFloats() {
			b.Lattice = new(q.rescaleOf(band.Number))
		}
		l.Bands = append(l.Bands, b)
	}
	if q.inUnits() {
		l.Unit = q.units.Unit
	}
	if q.units.Table == nil {
		l.Rescale = new(q.rescaleOf(q.shown[0].Number))
	}
	err = s.withRenderer(r.Context(), q.ID, q.lookOptions(), func(m *view.Renderer, chosen view.Look) error {
		l.Tiles, l.TileFormat, l.Categorical = iiif.Describe(m, s.Prefix+iiifBase(q.ID, chosen)), "jpg", m.IsCategorical()
		if m.IsCategorical() || m.IsSeeThrough() || q.info.Width*q.info.Height <= mostLosslessPixels {
			l.TileFormat = "png"
		}
		shown, err := m.Shown(r.Context())
		l.Window, l.Inverted = shown.Window, shown.Inverted
		return err
	})
	if err != nil {
		return err
	}
	body, err := json.Marshal(l)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_, err = w.Write(body)
	return err
}

func iiifBase(id string, l view.Look) string { return "/iiif/3/" + iiif.Identifier(id, l) }
