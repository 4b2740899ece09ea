package iiif

import (
	"bytes"
	"context"
	"image"
	"runtime"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/container"
	"github.com/subband-dev/subband/internal/encode"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/plan"
	"github.com/subband-dev/subband/internal/raster"
)

// Revision goes into entity tags. Raise it when a request's picture changes.
const Revision = 1

const (
	// stripPixels is about how many pixels are decoded at once.
	stripPixels = 4 << 20
	// tilePixels parts tiles from large pictures, which wait in a line of their own.
	tilePixels  = 2 << 20
	keptWindows = 4096
)

// Service renders images on one engine. It is safe for concurrent use.
type Service struct {
	engine  *engine.Engine
	backend engine.Backend
	windows *cache.Cache[string, window]

	// The requests in progress, which these bound and with them the memory.
	tiles, pictures chan struct{}
	stripPixels     int
}

// New returns a Service that decodes on the given backend.
func New(e *engine.Engine, backend engine.Backend) *Service {
	return &Service{
		engine: e, backend: backend, windows: cache.New[string, window](cache.Cost{Host: keptWindows}, nil),
		tiles: make(chan struct{}, max(4*runtime.GOMAXPROCS(0), 16)), pictures: make(chan struct{}, 2), stripPixels: stripPixels,
	}
}

// Image is a file's first frame, as a picture.
type Image struct {
	service *Service
	input   engine.Input
	info    container.Info

	bands   []int          // those that are shown: the colours, and then any alpha
	format  raster.Format  // of the first
	meaning raster.Meaning // of those bands, with a Space that is never Unknown
}

// Open reads a file's headers, or finds them in the engine's cache.
func (s *Service) Open(input engine.Input) (*Image, error) {
	info, err := s.engine.Inspect(input)
	if err != nil {
		return nil, err
	}
	corner, err := s.engine.Select(input, plan.Options{Region: new(image.Rect(0, 0, 1, 1)), FirstFrame: true})
	if err != nil {
		return nil, err
	}
	m := &Image{service: s, input: input, info: info, format: corner.Bands[0].Format, meaning: corner.Meaning}
	colors := len(corner.Bands)
	if m.meaning.Alpha {
		colors--
	}
	switch {
	case m.meaning.Space == raster.CMYK && colors >= 4:
		m.bands = []int{1, 2, 3, 4}
	case m.meaning.Space != raster.Gray && colors >= 3:
		m.bands, m.meaning.Space = []int{1, 2, 3}, raster.RGB
	default:
		m.bands, m.meaning.Space = []int{1}, raster.Gray
	}
	if m.meaning.Alpha {
		m.bands = append(m.bands, colors+1)
	}
	return m, nil
}

// Size is the full image's.
func (m *Image) Size() image.Point { return image.Pt(m.info.Width, m.info.Height) }

// Render returns the file that answers a request.
func (m *Image) Render(ctx context.Context, r Request) ([]byte, error) {
	var picture []byte
	err := m.fromCoarsest(r.region, r.size, func(v view) (err error) {
		picture, err = m.render(ctx, r, v)
		return err
	})
	return picture, err
}

func (m *Image) render(ctx context.Context, r Request, v view) ([]byte, error) {
	line := m.service.tiles
	if max(area(r.size), area(v.size())) > tilePixels {
		line = m.service.pictures
	}
	select {
	case line <- struct{}{}:
		defer func() { <-line }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	scaled, err := m.scale(ctx, v, r.size)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = encode.Write(&file, r.finish(scaled), encode.Options{Format: r.Format()})
	return file.Bytes(), err
}

// scale decodes a view strip by strip, into 8 bits at the given size.
func (m *Image) scale(ctx context.Context, v view, size image.Point) (*raster.Image, error) {
	w, err := m.window(ctx)
	if err != nil {
		return nil, err
	}
	resamplers := make([]*resampler, len(v.Bands))
	for i, band := range v.Bands {
		resamplers[i] = newResampler(band.Rect.Size(), size)
	}
	for _, strip := range v.strips(m.service.stripPixels) {
		bands, err := m.decode(ctx, v, strip)
		if err != nil {
			return nil, err
		}
		for i, band := range bands {
			if m.isAlpha(i) {
				window{}.apply(band, false, resamplers[i].add)
			} else {
				w.apply(band, m.meaning.Inverted, resamplers[i].add)
			}
		}
	}
	scaled := &raster.Image{Meaning: m.meaning}
	for _, r := range resamplers {
		scaled.Bands = append(scaled.Bands, r.result)
	}
	return scaled, nil
}

func (m *Image) isAlpha(band int) bool { return m.meaning.Alpha && band == len(m.bands)-1 }

func (m *Image) decode(ctx context.Context, v view, region image.Rectangle) ([]raster.Band, error) {
	request := engine.Request{Input: m.input, Options: m.options(region, v.Level, v.Reduce), Backend: m.service.backend, Pixels: true}
	result := m.service.engine.Run(ctx, []engine.Request{request})[0]
	if result.Err != nil {
		return nil, result.Err
	}
	return result.Pixels.Bands, nil
}
