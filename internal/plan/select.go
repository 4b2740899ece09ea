package plan

import (
	"image"
	"slices"
	"strconv"

	"github.com/subband-dev/subband/internal/codestream"
	"github.com/subband-dev/subband/internal/container"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
)

// Options chooses what to decode. The zero value is everything, as the container declares it.
type Options struct {
	Region *image.Rectangle // full-resolution pixels from the first pixel; nil is all
	Reduce int              // resolution levels to drop
	Layers int              // quality layers to read; 0 is all
	Bands  []int            // counted from 1; nil is all
	Raw    bool             // the codestream's components, as stored
}

// Selection is a valid choice of a file's samples. It is immutable.
type Selection struct {
	Region         image.Rectangle // as applied: cropped, full-resolution pixels from the first pixel
	Reduce, Layers int
	Bands          []Band
	Meaning        raster.Meaning  // of the selected bands
	Warnings       []fault.Warning // the file's and the colour mapping's

	// Key is equal for two selections of one file only if their Parts and Units are.
	Key string

	stream     *codestream.Stream
	area       image.Rectangle // Region on the reference grid
	layerLimit int             // a tile may have more layers than the main header
	components []int           // those that are reconstructed, going by the main header
}

// Band is one band of the result.
type Band struct {
	Name string // "b1" for the file's first
	raster.Format
	Rect image.Rectangle // on the band's own grid at this reduction; may be empty

	channel *container.Channel
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

// Select checks options against a file. It reads nothing.
func Select(f *container.File, o Options) (*Selection, error) {
	s := &Selection{stream: f.Stream, Reduce: o.Reduce}
	if err := s.selectRegion(o.Region); err != nil {
		return nil, err
	}
	if err := s.selectLayers(o.Layers); err != nil {
		return nil, err
	}
	channels := f.Channels(o.Raw)
	if err := s.selectBands(channels, o.Bands); err != nil {
		return nil, err
	}
	if err := s.placeBands(); err != nil {
		return nil, err
	}
	s.Meaning = s.meaning(channels)
	s.Warnings = fault.AddWarnings(f.Warnings(), channels.Warnings...)
	s.Key = s.key()
	return s, nil
}

func (s *Selection) selectRegion(region *image.Rectangle) error {
	s.Region = image.Rectangle{Max: s.stream.Image.Size()}
	if region != nil {
		whole := s.Region
		if s.Region = region.Intersect(whole); s.Region.Empty() {
			return invalid("region %d,%d,%d,%d holds no pixel of the %dx%d image; x must be from 0 to %d, y from 0 to %d, "+
				"and the width and height at least 1", region.Min.X, region.Min.Y, region.Dx(), region.Dy(),
				whole.Dx(), whole.Dy(), whole.Dx()-1, whole.Dy()-1)
		}
	}
	s.area = s.Region.Add(s.stream.Image.Min)
	return nil
}

func (s *Selection) selectLayers(layers int) error {
	count := s.stream.Coding.Layers
	if layers < 0 {
		return invalid("layers is %d; it must be from 1 to %d", layers, count)
	}
	s.Layers, s.layerLimit = count, codestream.AllLayers
	if layers > 0 && layers < count {
		s.Layers = layers
	}
	if layers > 0 && (layers < count || s.stream.TileCount() > 1) {
		s.layerLimit = min(layers, codestream.AllLayers)
	}
	return nil
}

func (s *Selection) selectBands(channels *container.ChannelMap, numbers []int) error {
	all := channels.Channels
	if len(numbers) == 0 {
		s.Bands = make([]Band, len(all))
		for i := range all {
			s.Bands[i] = Band{Name: bandName(i + 1), Format: all[i].Format, channel: &all[i]}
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
		s.Bands = append(s.Bands, Band{Name: bandName(number), Format: all[number-1].Format, channel: &all[number-1]})
	}
	return nil
}

func bandName(number int) string {
	if number <= 4 {
		return [...]string{"b1", "b2", "b3", "b4"}[number-1]
	}
	return "b" + strconv.Itoa(number)
}

// placeBands checks the reduction, and gives each band its rectangle.
func (s *Selection) placeBands() error {
	s.listComponents()
	most := int(s.stream.Coding.Styles[s.components[0]].Levels)
	for _, c := range s.components {
		most = min(most, int(s.stream.Coding.Styles[c].Levels))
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
	return s.stream.Limits.CheckSamples(samples)
}

func (s *Selection) listComponents() {
	s.components = make([]int, 0, len(s.Bands)+2)
	for i := range s.Bands {
		s.components = append(s.components, s.Bands[i].channel.Components()...)
	}
	if s.stream.Coding.MCT && len(s.stream.Components) >= 3 && slices.Min(s.components) < 3 {
		s.components = append(slices.DeleteFunc(s.components, func(c int) bool { return c < 3 }), 0, 1, 2)
	}
	slices.Sort(s.components)
	s.components = slices.Compact(s.components)
}

// checkRepeatable refuses a reduction that leaves a band pixels, and one of its subsampled components none.
func (s *Selection) checkRepeatable(b *Band) error {
	for _, c := range b.channel.Components() {
		step := s.stream.Components[c].Step
		if step == b.channel.Step || b.Rect.Empty() {
			continue
		}
		most := s.Reduce
		for codestream.Scale(s.stream.Image, step, most).Empty() {
			most--
		}
		if most < s.Reduce {
			return invalid("reduce=%d leaves the subsampled component %d no samples; use a reduce from 0 to %d, or color=raw", s.Reduce, c, most)
		}
	}
	return nil
}

// meaning keeps what still holds of the selected bands.
func (s *Selection) meaning(channels *container.ChannelMap) raster.Meaning {
	m, all := channels.Meaning, channels.Channels
	whole := len(s.Bands) >= channels.Colors
	for i := 0; whole && i < channels.Colors; i++ {
		whole = s.Bands[i].channel == &all[i]
	}
	if !whole {
		m.Space, m.ICC = raster.Unknown, nil
	}
	if len(s.Bands) == 1 || s.Bands[len(s.Bands)-1].channel != &all[len(all)-1] {
		m.Alpha, m.Premultiplied = false, false
	}
	step, scale := s.Bands[0].channel.Step, float64(int64(1)<<s.Reduce)
	m.ResolutionX /= float64(step.X) * scale
	m.ResolutionY /= float64(step.Y) * scale
	return m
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
	for i := range s.Bands {
		c := s.Bands[i].channel
		add(c.Components()[0], int(c.Conversion), c.Column, c.Step.X, c.Step.Y)
	}
	return string(key)
}

// Samples counts the samples of all the bands.
func (s *Selection) Samples() (total int64) {
	for i := range s.Bands {
		total += area(s.Bands[i].Rect)
	}
	return total
}

func area(r image.Rectangle) int64 { return int64(r.Dx()) * int64(r.Dy()) }

// NewImage allocates zeroed bands. Position (x, y) of an Output goes to (x, y) - Band.Rect.Min.
func (s *Selection) NewImage() *raster.Image {
	img := &raster.Image{Meaning: s.Meaning, Bands: make([]raster.Band, len(s.Bands))}
	for i, b := range s.Bands {
		img.Bands[i] = raster.NewBand(b.Format, b.Rect.Dx(), b.Rect.Dy())
	}
	return img
}
