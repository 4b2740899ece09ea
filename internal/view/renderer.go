// Package view renders 8-bit pictures of an image for people to look at: it chooses the bands and the window,
// decodes the coarsest resolution that serves, and resamples. Package iiif speaks the protocol above it.
package view

import (
	"bytes"
	"context"
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/format/export"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/view/window"
)

// Revision goes into entity tags. Raise it when a request's picture changes.
const Revision = 4

const (
	// stripPixels is about how many pixels are decoded at once.
	stripPixels = 4 << 20
	// maxSamples bounds what is decoded for one picture, which is much only where a file has no smaller resolution.
	maxSamples  = 1 << 32
	keptWindows = 4096
)

// Service renders images on one engine. It is safe for concurrent use.
type Service struct {
	engine  *engine.Engine
	backend engine.Backend
	windows *cache.Memo[string, window.Window]

	memory      *memory.Pools
	stripPixels int
}

// New returns a Service that decodes on the given backend.
func New(e *engine.Engine, backend engine.Backend, pools *memory.Pools) *Service {
	return &Service{
		engine: e, backend: backend, windows: cache.NewMemo[string, window.Window](keptWindows),
		memory: pools, stripPixels: stripPixels,
	}
}

// Renderer is a file under a look. It serves one request at a time.
type Renderer struct {
	service *Service
	input   engine.Input
	info    container.Info
	look    Look

	bands      []int          // those that are shown: the colours, and then any alpha
	format     raster.Format  // of the first
	meaning    raster.Meaning // of those bands, with a Space that is never Unknown
	units      plan.Linear    // from the first band's stored values to those of the look's window
	toFirst    []plan.Linear  // from each band's stored values to the first's of the same quantity; nil if they need none
	table      *raster.LUT    // takes the place of units, or is nil
	isFinished bool           // the tones are meant as they are

	corner        crop // the first pixel, in the shown bands
	hasOneGrid    bool // all of the file's bands are of one size
	isCategorical bool // a band holds classes, or a palette's colours

	picture Picture // the one being made
}

// Request asks for a picture. Its steps apply in the order of the fields.
type Request struct {
	Region  image.Rectangle // full-resolution pixels, within the image
	Size    image.Point
	Mirror  bool
	Turns   int // clockwise quarters
	Quality Quality
	Format  export.Format
}

// Quality is how many colours a picture has.
type Quality uint8

// Color leaves a grey image grey.
const (
	Color Quality = iota
	Gray
	Bitonal
)

// Picture answers a Request.
type Picture struct {
	File     []byte
	Backends []string // that decoded it: one, unless its strips went different ways
	Warnings []fault.Warning
}

// Open reads a file's headers, or finds them in the engine's cache.
func (s *Service) Open(input engine.Input, look Look) (m *Renderer, err error) {
	input.Hints.Partial = look.Partial
	m = &Renderer{service: s, input: input, look: look}
	if m.info, err = s.engine.Inspect(input); err != nil {
		return nil, err
	}
	return m, m.applyLook()
}

// Size is the full image's.
func (m *Renderer) Size() image.Point { return image.Pt(m.info.Width, m.info.Height) }

// TileSize is that of the file's own tiles.
func (m *Renderer) TileSize() image.Point { return image.Pt(m.info.TileSize[0], m.info.TileSize[1]) }

// IsGray reports whether the pictures have no colour.
func (m *Renderer) IsGray() bool { return m.meaning.Space == raster.Gray }

// IsRGB reports whether the Bands are the pictures' red, green and blue.
func (m *Renderer) IsRGB() bool { return m.meaning.Space == raster.RGB && m.meaning.Lab == nil }

// IsCategorical reports whether the pictures show classes or a palette's colours, which must not be blended.
func (m *Renderer) IsCategorical() bool { return m.isCategorical }

// IsSeeThrough reports whether single pixels may be transparent.
func (m *Renderer) IsSeeThrough() bool { return m.meaning.Alpha || m.leavesOutPixels(m.corner) }

// HasOneGrid reports whether all of the file's bands, shown or not, are of one size.
func (m *Renderer) HasOneGrid() bool { return m.hasOneGrid }

// Units are the frame's, whatever the look.
func (m *Renderer) Units() container.Units { return m.corner.Units }

// Band is one that is shown. Its sample (x, y) starts at the pixel (x*Step.X - Origin.X, y*Step.Y - Origin.Y).
type Band struct {
	Name         string
	Number       int
	Origin, Step image.Point
}

// Bands lists those that give the colours.
func (m *Renderer) Bands() (bands []Band) {
	for i, number := range m.bands {
		if origin, x, y := m.corner.Grid(i); !m.isAlpha(i) {
			bands = append(bands, Band{m.corner.Bands[i].Name, number, origin, image.Pt(int(x), int(y))})
		}
	}
	return bands
}

// Render answers a request.
func (m *Renderer) Render(ctx context.Context, r Request) (Picture, error) {
	m.picture = Picture{}
	region := r.Region
	if m.isCategorical || m.isProduct() { // A region leaves out the coarse samples that start before it, though they reach into it.
		for _, band := range m.Bands() {
			start := r.Region.Min.Add(band.Origin)
			region = region.Union(r.Region.Sub(image.Pt(start.X%band.Step.X, start.Y%band.Step.Y)))
		}
	}
	err := m.fromCoarsest(region, r.Size, func(v crop) error { return m.render(ctx, r, v) })
	return m.picture, err
}

func (m *Renderer) render(ctx context.Context, r Request, v crop) error {
	if v.Samples() > maxSamples {
		return fault.New(fault.TooLarge, "this picture would take decoding %d samples, since the file has no smaller resolution, and the limit is %d; "+
			"ask for a smaller region, or encode the file with more resolution levels", v.Samples(), maxSamples)
	}
	claim := m.bytesFor(v, r.Size)
	release, err := m.service.memory.For(claim).Claim(ctx, claim)
	if err != nil {
		return err
	}
	defer release()
	mayBeEmpty := m.leavesOutPixels(v) || v.Declared.Missing
	addAlpha := mayBeEmpty && !m.meaning.Alpha && r.keepsAlpha()
	bands, err := m.scale(ctx, v, r.Region, r.Size, addAlpha)
	if err != nil {
		return err
	}
	scaled := &raster.Image{Bands: bands, Meaning: m.meaning}
	if last := len(bands) - 1; addAlpha && slices.Min(bands[last].Data) == 255 {
		scaled.Bands = bands[:last]
	} else if addAlpha {
		scaled.Alpha = true
	}
	var file bytes.Buffer
	err = export.Write(&file, r.finish(scaled), export.Options{Format: r.Format})
	m.picture.File = file.Bytes()
	return err
}

// bytesFor is the memory that making a picture takes.
func (m *Renderer) bytesFor(v crop, size image.Point) int64 {
	const (
		stripSample   = 4 // as float32, where values are masked or rescaled
		pictureSample = 3 // resampled, turned, and in the file
		jpegPixel     = 4
	)
	bands := len(v.Bands) + 1 // with any transparency
	return int64(min(area(v.size()), m.service.stripPixels)*bands*stripSample + area(size)*(bands*pictureSample+jpegPixel))
}

func (m *Renderer) isProduct() bool { return m.info.BandNames != nil }

func (m *Renderer) isAlpha(band int) bool { return m.meaning.Alpha && band == len(m.bands)-1 }

// leavesOutPixels reports whether a no-data value or a mask applies.
func (m *Renderer) leavesOutPixels(v crop) bool {
	return m.look.Nodata != analysis.NoNodata && (m.look.Nodata != "" || v.Declared.Values || v.Declared.Mask)
}

func (m *Renderer) decode(ctx context.Context, region image.Rectangle, at resolution) engine.Result {
	run := func(bands []int, nodata raster.Decimal) engine.Result {
		request := engine.Request{Input: m.input, Options: m.options(region, at), Backend: m.service.backend, Pixels: true,
			Analysis: &analysis.Options{View: analysis.SmoothView, Reading: analysis.Reading{Nodata: nodata}}}
		request.Options.Bands = bands
		return m.service.engine.Run(ctx, m.service.engine.Prepare(request))[0]
	}
	result := run(m.bands, m.look.Nodata)
	if result.Err != nil || m.look.Nodata == "" || m.look.Nodata == analysis.NoNodata {
		return result
	}
	result.Pixels.Unmasked = m.format // which makes NaN transparent
	if !m.meaning.Alpha {
		return result
	}
	// The no-data value was left out of alpha too, where it is only an opacity.
	last := len(m.bands) - 1
	alpha := run(m.bands[last:], analysis.NoNodata)
	if alpha.Err != nil {
		return alpha
	}
	result.Pixels.Bands[last] = alpha.Pixels.Bands[0]
	return result
}

// note records how a part of the picture was decoded.
func (m *Renderer) note(result engine.Result) {
	p := &m.picture
	if !slices.Contains(p.Backends, string(result.Backend)) {
		p.Backends = append(p.Backends, string(result.Backend))
	}
	p.Warnings = fault.AddWarnings(p.Warnings, result.Warnings...)
}
