package plan

import (
	"cmp"
	"image"
	"math"
	"slices"
	"strconv"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
)

// Options chooses what to decode. The zero value is everything, as the container declares it.
type Options struct {
	Region    *image.Rectangle // full-resolution pixels from the first pixel; nil is all
	Reduce    int              // resolution levels to drop
	Layers    int              // quality layers to read; 0 is all
	Bands     []int            // counted from 1; nil is all
	BandNames []string         // of a product's bands, which NameBands turns into Bands
	Raw       bool             // the codestream's components, as stored
	Color     container.Color  // what three components hold, whatever the file says

	// Pick reduces by taking full-resolution samples, where the wavelet would blend them. Palettes and masks always do.
	Pick    bool
	Blend   bool // never picks, as in the jobs of the first release
	Subject Subject

	Stored   bool // a stack's values are not put in its units
	OwnGrids bool // a product's bands are not put on the finest grid among them

	Frame      *int // from 0; nil is all
	FrameCount int  // with Frame, takes that many from there on; 0 is one
	FirstFrame bool // a nil Frame means frame 0, as pixels need
	Level      int  // of a pyramid, from 0
	Pad        bool // pixels keep the size of a Region that crosses the border; the selection is cropped all the same
	Partial    bool // take what a cut-short file holds; it must have been opened with that hint
}

// Linear maps a stored value v to v*Scale + Offset.
type Linear = container.Linear

// Selection is a valid choice of a file's samples. It is immutable.
type Selection struct {
	Region                image.Rectangle // as applied: cropped, full-resolution pixels from the first pixel
	Reduce, Layers, Level int
	Frames                []int // from 0
	Bands                 []Band
	container.Units                      // the file's own
	RescaleVaries         bool           // the frames disagree, so Units has at most a name
	Mixed                 bool           // the frames are of several kinds, so only a narrower selection can be read
	OneGrid               bool           // the bands lie on several grids, and are wanted on the finest
	Meaning               raster.Meaning // of the selected bands
	Declared              Declared
	Warnings              []fault.Warning // the file's and the colour mapping's

	// Key is equal for two selections of one file only if their Parts and Units are.
	Key string

	file       *container.File
	level      *container.Level
	model      *codestream.Stream // the level's first codestream; nil on the host
	area       image.Rectangle    // Region on the level's reference grid
	layerLimit int                // a tile may have more layers than the main header
	components []int              // those that are reconstructed, going by the main header
	planes     []int              // those of the bands
	density    [2]float64         // full-resolution pixels per metre
	partial    bool
	pick       int // how much of Reduce is by picking; the wavelet or an overview gives the rest
	subject    Subject
}

// Band is one band of the result.
type Band struct {
	Name   string // "b1" for the file's first
	Number int    // 1 for the file's first
	raster.Format
	Rect  image.Rectangle // on the band's own grid at this reduction; may be empty
	Array *array.Band     // where the samples lie in the file, if the selection is InPlace

	channel *container.Channel
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

// Select checks options against a file. It reads nothing.
func Select(f *container.File, o Options) (*Selection, error) {
	if f.Cut != nil && !o.Partial {
		return nil, f.Cut
	}
	if o.Level < 0 || o.Level >= len(f.Levels) {
		return nil, invalid("level is %d; for this file it must be from 0 to %d", o.Level, len(f.Levels)-1)
	}
	s := &Selection{file: f, Reduce: o.Reduce, Level: o.Level, partial: o.Partial, subject: o.Subject}
	if err := s.selectFrames(o); err != nil {
		return nil, err
	}
	level, halvings := levelFor(f, o, s.Frames[0])
	if o.Subject == InternalMask {
		level = level.Mask
	}
	s.level, s.model = level, level.Model.Stream
	channels := level.Channels(o.Raw)
	if o.Color != "" && o.Subject != InternalMask {
		channels = level.ChannelsAs(o.Color)
	}
	err := cmp.Or(channels.Refusal, s.selectRegion(o.Region), s.selectLayers(o.Layers), s.selectBands(channels, o.Bands))
	if err != nil {
		return nil, err
	}
	s.choosePicking(o, halvings)
	s.listPlanes()
	s.placeInStack(o)
	if err := s.placeBands(); err != nil {
		return nil, err
	}
	if !o.Raw && o.Subject == Samples {
		s.declare(channels)
	}
	s.Warnings = fault.AddWarnings(f.Warnings(), channels.Warnings...)
	s.describe(channels)
	s.Key = s.key()
	return s, nil
}

var firstFrame = []int{0}

func (s *Selection) selectFrames(o Options) error {
	switch count := s.file.Levels[o.Level].Frames; {
	case o.Frame != nil && (*o.Frame < 0 || *o.Frame >= count):
		return invalid("frame is %d; for this file it must be from 0 to %d", *o.Frame, count-1)
	case o.Frame != nil:
		s.Frames = make([]int, min(max(o.FrameCount, 1), count-*o.Frame))
		for i := range s.Frames {
			s.Frames[i] = *o.Frame + i
		}
	case o.FirstFrame || count == 1:
		s.Frames = firstFrame
	default:
		s.Frames = make([]int, count)
		for i := range s.Frames {
			s.Frames[i] = i
		}
	}
	return nil
}

func (s *Selection) selectRegion(region *image.Rectangle) error {
	s.Region = image.Rectangle{Max: s.file.Levels[0].Image.Size()}
	if region != nil {
		whole := s.Region
		if s.Region = region.Intersect(whole); s.Region.Empty() {
			return invalid("region %d,%d,%d,%d is empty: it holds no pixel of the %dx%d image; x must be from 0 to %d, y from 0 to %d, "+
				"and the width and height at least 1", region.Min.X, region.Min.Y, region.Dx(), region.Dy(),
				whole.Dx(), whole.Dy(), whole.Dx()-1, whole.Dy()-1)
		}
	}
	s.area = s.level.Place(s.Region)
	return nil
}

func (s *Selection) selectLayers(layers int) error {
	count := 1
	if !s.OnHost() {
		count = s.model.Coding.Layers
	}
	if layers < 0 {
		return invalid("layers is %d; it must be from 1 to %d", layers, count)
	}
	s.Layers, s.layerLimit = count, codestream.AllLayers
	if layers > 0 && layers < count {
		s.Layers = layers
	}
	if layers > 0 && !s.OnHost() && (layers < count || s.model.TileCount() > 1 || s.level.Codestreams() > 1) {
		s.layerLimit = min(layers, codestream.AllLayers)
	}
	return nil
}

func (s *Selection) selectBands(channels *container.ChannelMap, numbers []int) error {
	all := channels.Channels
	if len(numbers) == 0 {
		s.Bands = make([]Band, len(all))
		for i := range all {
			s.Bands[i] = newBand(all, i+1)
		}
		return nil
	}
	seen := make([]bool, len(all))
	for _, number := range numbers {
		if number < 1 || number > len(all) {
			return invalid("there is no band %d; bands must be from 1 to %d", number, len(all))
		}
		if seen[number-1] {
			return invalid("bands names band %d twice; name each of 1 to %d at most once", number, len(all))
		}
		seen[number-1] = true
		s.Bands = append(s.Bands, newBand(all, number))
	}
	return nil
}

func newBand(all []container.Channel, number int) Band {
	c := &all[number-1]
	return Band{Name: cmp.Or(c.Name, bandName(number)), Number: number, Format: c.Format, channel: c}
}

func bandName(number int) string {
	if number <= 4 {
		return [...]string{"b1", "b2", "b3", "b4"}[number-1]
	}
	return "b" + strconv.Itoa(number)
}

// choosePicking keeps the wavelet from blending samples that are indices, or bit patterns.
func (s *Selection) choosePicking(o Options, halvings int) {
	indexed := slices.ContainsFunc(s.Bands, func(b Band) bool { return b.channel.Conversion == container.ThroughPalette || b.Classes() })
	if s.OnHost() || o.Subject == InternalMask || o.Subject == Samples && !o.Blend && (o.Pick || indexed) {
		s.pick = max(s.Reduce-halvings, 0)
	}
}

func (s *Selection) listPlanes() {
	for i := range s.Bands {
		s.planes = append(s.planes, s.Bands[i].channel.Plane)
	}
	slices.Sort(s.planes)
	s.planes = slices.Compact(s.planes)
}

// placeBands checks the reduction, and gives each band its rectangle.
func (s *Selection) placeBands() error {
	if s.subject == Coverage {
		s.placeCoverage()
		return nil
	}
	if s.OnHost() {
		return s.placeHostBands()
	}
	s.listComponents()
	most := math.MaxInt
	for _, c := range s.components {
		if s.subject != InternalMask { // which follows its image's reduction
			most = min(most, int(s.model.Coding.Styles[c].Levels))
		}
	}
	for i := range s.Bands {
		most = min(most, s.level.MostReduction(s.Bands[i].channel.Step))
	}
	if s.Reduce < 0 || s.Reduce > most {
		return invalid("reduce is %d; for this file it must be from 0 to %d", s.Reduce, most)
	}
	samples := 0.0
	for i := range s.Bands {
		b := &s.Bands[i]
		b.Rect = codestream.Scale(s.area, b.channel.Step, s.Reduce)
		samples += float64(b.Rect.Dx()) * float64(b.Rect.Dy())
		if err := s.checkRepeatable(b); err != nil {
			return err
		}
	}
	return s.model.Limits.CheckSamples(samples * float64(len(s.Frames)))
}

func (s *Selection) listComponents() {
	s.components = make([]int, 0, len(s.Bands)+2)
	for i := range s.Bands {
		s.components = append(s.components, s.Bands[i].channel.Components()...)
	}
	if s.model.Coding.MCT && len(s.model.Components) >= 3 && slices.Min(s.components) < 3 {
		s.components = append(slices.DeleteFunc(s.components, func(c int) bool { return c < 3 }), 0, 1, 2)
	}
	slices.Sort(s.components)
	s.components = slices.Compact(s.components)
}

// checkRepeatable refuses a reduction that leaves a band pixels, and one of its subsampled components none.
func (s *Selection) checkRepeatable(b *Band) error {
	for _, c := range b.channel.Components() {
		step := s.model.Components[c].Step
		if step == b.channel.Step || b.Rect.Empty() {
			continue
		}
		most := s.dropped()
		for codestream.Scale(s.model.Image, step, most).Empty() {
			most--
		}
		if most < s.dropped() {
			return invalid("reduce=%d leaves the subsampled component %d no samples; use a reduce from 0 to %d, or color=raw", s.Reduce, c, most)
		}
	}
	return nil
}

func (s *Selection) key() string {
	key := make([]byte, 0, 128)
	add := func(numbers ...int) {
		for _, n := range numbers {
			key = append(strconv.AppendInt(key, int64(n), 10), ',')
		}
		key[len(key)-1] = ';'
	}
	add(s.Region.Min.X, s.Region.Min.Y, s.Region.Max.X, s.Region.Max.Y, s.Reduce, s.layerLimit)
	add(s.Level, s.Frames[0], len(s.Frames), s.pick, int(s.subject))
	if s.partial {
		key = append(key, "partial;"...)
	}
	for i := range s.Bands {
		c := s.Bands[i].channel
		add(c.Plane, c.Components()[0], int(c.Conversion), c.Column, c.Step.X, c.Step.Y)
	}
	return string(key)
}

// Samples counts the samples of all the bands and frames.
func (s *Selection) Samples() (total int64) {
	for i := range s.Bands {
		total += area(s.Bands[i].Rect)
	}
	return total * int64(len(s.Frames))
}

func area(r image.Rectangle) int64 { return int64(r.Dx()) * int64(r.Dy()) }

// Shapes describes the bands of one frame. They have no Data.
func (s *Selection) Shapes() *raster.Image {
	img := &raster.Image{Meaning: s.Meaning, Bands: make([]raster.Band, len(s.Bands))}
	for i, b := range s.Bands {
		img.Bands[i] = raster.Band{Format: b.Format, Width: b.Rect.Dx(), Height: b.Rect.Dy()}
	}
	return img
}

// NewImage allocates zeroed bands for one frame. Position (x, y) of an Output goes to (x, y) - Band.Rect.Min.
func (s *Selection) NewImage() *raster.Image { return s.Shapes().Allocate(nil) }
