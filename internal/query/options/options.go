// Package options reads the options of requests and jobs, from a query or from JSON, by one table.
package options

import (
	"cmp"
	"image"
	"reflect"
	"time"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/view/window"
)

// Set holds parsed options; the zero value is the defaults. Its JSON form is stored with a job's
// items, so fields may be added but not changed.
type Set struct {
	Backend string `json:"backend,omitempty"`
	Region  []int  `json:"region,omitempty"` // x, y, width, height
	Pad     bool   `json:"pad,omitempty"`
	Reduce  int    `json:"reduce,omitempty"`
	Layers  int    `json:"layers,omitempty"`
	Bands   []int  `json:"bands,omitempty"`
	Color   string `json:"color,omitempty"`

	BandNames  []string `json:"band_names,omitempty"` // as typed, if they may be a product's
	Resolution int      `json:"resolution,omitempty"`
	Stored     bool     `json:"stored,omitempty"` // rescale=false

	Frame   *int   `json:"frame,omitempty"`
	Level   int    `json:"level,omitempty"`
	Partial bool   `json:"partial,omitempty"`
	DType   string `json:"dtype,omitempty"`

	PagesAsFrames bool `json:"pages_as_frames,omitempty"` // only a migration sets it: see container.Hints

	analysis.Options
	JobZones       bool     `json:"job_zones,omitempty"`       // Zones are the job's, which are stored once
	ZoneProperties []string `json:"zone_properties,omitempty"` // what WithoutZones keeps of them
	Images         []Named  `json:"images,omitempty"`

	Format     string    `json:"format,omitempty"`
	Compress   string    `json:"compress,omitempty"`
	Layout     string    `json:"layout,omitempty"`
	Window     []float64 `json:"window,omitempty"` // low, high
	AutoWindow bool      `json:"auto_window,omitempty"`

	Profile container.Profile `json:"profile,omitempty"`

	Name string `json:"name,omitempty"`

	// These concern one HTTP request, not the question that it asks.
	Store   *bool         `json:"-"`
	Stack   bool          `json:"-"`
	Link    bool          `json:"-"`
	Wait    time.Duration `json:"-"`
	State   string        `json:"-"`
	Verdict *bool         `json:"-"`
	Kind    string        `json:"-"`
	Search  string        `json:"-"`
	Cursor  string        `json:"-"`
	Limit   int           `json:"-"`
}

// Plan says what to decode.
func (s Set) Plan() plan.Options {
	o := plan.Options{Reduce: s.Reduce, Layers: s.Layers, Bands: s.Bands, Raw: s.Color == "raw",
		Frame: s.Frame, Level: s.Level, Pad: s.Pad, Partial: s.Partial, Blend: s.Blend, BandNames: s.BandNames, Stored: s.Stored}
	if color := container.Color(s.Color); color == container.RGB || color == container.YCbCr {
		o.Color = color
	}
	if r := s.Region; r != nil {
		o.Region = &image.Rectangle{Min: image.Pt(r[0], r[1]), Max: image.Pt(r[0]+r[2], r[1]+r[3])} // image.Rect would turn a negative size round
	}
	return o
}

// Asked returns the analysis, or nil if it is the plain one.
func (s *Set) Asked() *analysis.Options {
	if reflect.ValueOf(&s.Options).Elem().IsZero() {
		return nil
	}
	return &s.Options
}

// Zoned reports whether the result has zones.
func (s *Set) Zoned() bool { return s.Grid != nil || s.Zones != nil || s.JobZones }

// Properties names those of the zones' features.
func (s *Set) Properties() []string {
	if s.Zones == nil {
		return s.ZoneProperties
	}
	list, err := s.Zones.List()
	if err != nil {
		return nil
	}
	return list.Properties
}

// WithoutZones drops the text of the zones, which may be megabytes long. It keeps what a table needs for its columns.
func (s Set) WithoutZones() Set {
	if s.Zones != nil {
		s.ZoneProperties, s.JobZones = s.Properties(), true
		s.Zones = nil
	}
	return s
}

// Histograms reports whether the result's bands have one each.
func (s *Set) Histograms() bool { return s.Bins > 0 || s.Range != nil || s.Categorical }

// Whole reports whether the options leave none of the file's coded data unread.
func (s Set) Whole() bool {
	return s.Region == nil && s.Reduce == 0 && s.Layers == 0 && s.Bands == nil && s.Frame == nil && s.Expression == "" && s.Zones == nil
}

// Encoding says how to write pixels.
func (s Set) Encoding() export.Options {
	o := export.Options{Format: cmp.Or(export.Format(s.Format), export.NPY), Compression: export.Compression(s.Compress), ChannelsFirst: s.Layout == "chw"}
	if s.AutoWindow {
		o.Window = &window.Choice{Auto: true}
	} else if s.Window != nil {
		o.Window = &window.Choice{Low: s.Window[0], High: s.Window[1]}
	}
	return o
}
