package web

import (
	"cmp"
	"encoding/csv"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"

	"github.com/a-h/templ"

	"github.com/subband-dev/subband/internal/ask"
	budget "github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/query/zone"
	"github.com/subband-dev/subband/store"
)

const (
	mostZoneRows = 600
	// mostZoneBytesInURL fit in the megabyte that curl and the server take, even if each is escaped.
	mostZoneBytesInURL = 300_000
)

// zoned is an answer for the zones that the address names.
type zoned struct {
	answer
	file store.ZoneFile
	set  options.Set
}

// withZoneFile lends the text of the zones that the address names.
func (s *Site) withZoneFile(r *http.Request, use func(store.ZoneFile, []byte) error) error {
	p, err := s.picture(r)
	if err != nil {
		return err
	}
	file, err := s.Store.ZoneFile(r.Context(), p.ID, r.URL.Query().Get("zones"))
	if err != nil {
		return err
	}
	release, err := budget.ClaimZones(r.Context(), s.Memory.Zones, file.Bytes)
	if err != nil {
		return err
	}
	defer release()
	text, err := s.Store.ZoneText(r.Context(), file)
	if err != nil {
		return err
	}
	return use(file, text)
}

// withZones always counts at full resolution, since a field may be a few pixels of a large scene.
func (s *Site) withZones(r *http.Request, use func(zoned) error) error {
	q, err := s.readForm(r)
	if err != nil {
		return err
	}
	q = q.with("percentiles", "50")
	if crs := q.address.Get("zones_crs"); crs != "" {
		q = q.with("zones_crs", crs)
	}
	if q.address.Get("all_touched") == "true" {
		q = q.with("all_touched", "true")
	}
	return s.withZoneFile(r, func(file store.ZoneFile, text []byte) (err error) {
		z := zoned{answer: answer{imageForm: q}, file: file}
		if z.set, err = parseOptions(q.options, options.Stats); err != nil {
			return err
		}
		z.set.Zones, z.set.Outlines = zone.NewText(text), true
		if z.Result, err = s.Statistics(r.Context(), q.ID, z.set); err != nil {
			return err
		}
		return use(z)
	})
}

func (s *Site) loadZones(r *http.Request) (part templ.Component, err error) {
	err = s.withZones(r, func(z zoned) error {
		html, err := s.render(r, zonesPart(z)) // while the zones' memory is claimed
		part = templ.Raw(string(html))
		return err
	})
	return part, err
}

func attach(w http.ResponseWriter, mediaType, name string) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	w.Header().Set("Cache-Control", "no-store")
}

func (s *Site) serveZoneFile(w http.ResponseWriter, r *http.Request) error {
	return s.withZoneFile(r, func(file store.ZoneFile, text []byte) error {
		attach(w, "application/geo+json", plainName(file.Name))
		_, err := w.Write(text)
		return err
	})
}

// serveZoneTable answers with the CSV that a job of this one image would have.
func (s *Site) serveZoneTable(w http.ResponseWriter, r *http.Request) error {
	return s.withZones(r, func(z zoned) error {
		attach(w, "text/csv; charset=utf-8", z.table().name)
		return z.writeCSV(w)
	})
}

func (z zoned) writeCSV(w io.Writer) error {
	table, rows := ask.NewTable(ask.Stats, ask.ForSpreadsheets), csv.NewWriter(w)
	table.Widen(z.set)
	if err := rows.Write(table.Header()); err != nil {
		return err
	}
	return table.WriteCSV(rows, ask.Item{Image: z.ID, Name: z.Name, State: "succeeded", Result: z.Result})
}

func (z zoned) table() download {
	return download{"CSV", z.link("zones.csv", url.Values{}, "zones", "zones_crs", "all_touched"), z.fileName("zones", false, ".csv")}
}

func (z zoned) geoJSON() download {
	return download{z.file.Name, withQuery("/images/"+z.ID+"/zones.geojson", only(z.address, "zones")), plainName(z.file.Name)}
}

// listed are the zones that have rows on the page.
func (z zoned) listed() []analysis.Zone {
	return z.Zones[:min(len(z.Zones), max(mostZoneRows/len(z.Bands), 1))]
}

var coordinateNames = map[string]string{"pixel": "pixels", "lonlat": "longitude and latitude", "image": "the image’s own coordinates"}

func (z zoned) caption() string {
	text := plural(len(z.Zones), "zone") + " in " + cmp.Or(coordinateNames[z.Applied.ZonesCRS], z.Applied.ZonesCRS)
	if z.options.Has("region") {
		text += ", cropped to the region"
	}
	if len(z.Bands) == 1 {
		text += " · " + z.Bands[0].Name
	}
	return text
}

func zoneName(z analysis.Zone) string { return cmp.Or(z.Name, z.ID, "Zone "+strconv.Itoa(z.Index)) }

var zoneColumns = []statistic{
	{key: "count", name: "Pixels"}, {key: "mean", name: "Mean"}, {key: "std", name: "Std. dev."},
	{key: "min", name: "Min."}, {key: "percentile_50", name: "Median"}, {key: "max", name: "Max."},
}

// outlines gives SVG's path data, in pixels, for a zone's rectangle or each of its polygons.
func outlines(shape *zone.Shape) (paths []string) {
	add := func(rings ...[]zone.Point) {
		var data []byte
		for _, ring := range rings {
			for i, p := range ring {
				data = appendPoint(append(data, "ML"[min(i, 1)]), p)
			}
			data = append(data, 'Z')
		}
		paths = append(paths, string(data))
	}
	if r := shape.Rect; !r.Empty() {
		left, top, right, bottom := float64(r.Min.X), float64(r.Min.Y), float64(r.Max.X), float64(r.Max.Y)
		add([]zone.Point{{X: left, Y: top}, {X: right, Y: top}, {X: right, Y: bottom}, {X: left, Y: bottom}})
	}
	for _, polygon := range shape.Polygons {
		add(polygon...)
	}
	return paths
}

// dots gives path data with a line of no length at each point, which a round cap shows.
func dots(points []zone.Point) string {
	var data []byte
	for _, p := range points {
		data = append(appendPoint(append(data, 'M'), p), "h0"...)
	}
	return string(data)
}

// appendPoint keeps the digits of a float32, which is what browsers draw with.
func appendPoint(data []byte, p zone.Point) []byte {
	return strconv.AppendFloat(append(strconv.AppendFloat(data, p.X, 'g', -1, 32), ' '), p.Y, 'g', -1, 32)
}
