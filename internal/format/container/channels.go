package container

import (
	"cmp"
	"image"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
)

// ChannelMap tells how the bands of a result follow from the codestream's components.
type ChannelMap struct {
	Channels []Channel
	Colors   int            // the leading channels that make up Meaning.Space
	Meaning  raster.Meaning // of all the channels
	Warnings []fault.Warning
	Refusal  error // why these channels cannot be had, or nil
}

// Channel is one band.
type Channel struct {
	raster.Format
	// Step is that of the band's grid. Its components' steps are whole multiples of it.
	Step       image.Point
	Conversion Conversion
	Column     int     // of the palette
	Palette    []int32 // that column
	Plane      int     // of the level, which has its components
	Name       string  // of a product's band
	Classes    bool    // its values stand for classes, and so are never scaled or blended

	components [3]int
}

// Conversion tells what is done to a channel's components.
type Conversion uint8

// The conversions of sYCC take Y, Cb and Cr.
const (
	AsStored Conversion = iota
	ThroughPalette
	RedOfYCC
	GreenOfYCC
	BlueOfYCC
)

// Components lists the one or three components of its plane that the channel is made from.
func (c *Channel) Components() []int {
	if c.Conversion >= RedOfYCC {
		return c.components[:]
	}
	return c.components[:1]
}

// mapper applies the header boxes one after another.
type mapper struct {
	ChannelMap
	header *header
	size   *codestream.Size
}

// mapChannels gives the components as stored, and as a header declares them. Each plane has those of size.
func mapChannels(f *header, size *codestream.Size, planes int) (stored, declared ChannelMap) {
	stored.Meaning = raster.Meaning{ResolutionX: f.resolutionX, ResolutionY: f.resolutionY}
	stored.Channels = make([]Channel, 0, planes*len(size.Components))
	for plane := range planes {
		for i, c := range size.Components {
			stored.Channels = append(stored.Channels, Channel{Format: c.Format, Step: c.Step, Plane: plane, components: [3]int{i}})
		}
	}
	if f.color.name == "" && f.palette == nil && f.mappings == nil && f.definitions == nil {
		return stored, stored
	}
	m := mapper{ChannelMap: stored, header: f, size: size}
	m.Channels = slices.Clone(stored.Channels)
	m.applyMappings()
	m.applyDefinitions()
	m.applyColorSpace()
	if slices.EqualFunc(m.Channels, stored.Channels, sameSamples) {
		m.Channels, stored.Meaning, stored.Colors = stored.Channels, m.Meaning, m.Colors
	}
	return stored, m.ChannelMap
}

func sameSamples(a, b Channel) bool {
	return a.Conversion == b.Conversion && a.Plane == b.Plane && a.components == b.components && a.Step == b.Step
}

// Color is what a user says that the first three components hold. The zero value leaves it to the file.
type Color string

// The colours that a user can declare.
const (
	RGB   Color = "rgb"
	YCbCr Color = "ycbcr"
)

// ChannelsAs gives the channels that the level would have if its file declared a colour.
func (l *Level) ChannelsAs(color Color) *ChannelMap {
	if len(l.stored.Channels) < 3 || l.header.palette != nil {
		return &ChannelMap{Channels: l.stored.Channels, Refusal: fault.New(fault.InvalidRequest,
			"color=%s is for an image of three components or more, without a palette; leave color out", color)}
	}
	h := *l.header
	h.color = colorSpace{name: "RGB", space: raster.RGB}
	if color == YCbCr {
		h.color.name, h.color.ycc = "YCbCr", true
	}
	h.color.attach(l.header.color.profile)
	_, declared := mapChannels(&h, l.size, l.planes)
	return &declared
}

const notConverted = "color_not_converted"

func (m *mapper) warn(code, format string, args ...any) {
	w := codestream.Departure(m.header.offset, code, format, args...)
	if code == notConverted {
		w.Offset = 0 // the file is not at fault
	}
	m.Warnings = fault.AddWarnings(m.Warnings, w)
}

// applyMappings makes channels of components, through the palette or not (T.800 I.5.3.5).
func (m *mapper) applyMappings() {
	const code = "bad_component_mapping"
	palette, mappings := m.header.palette, m.header.mappings
	if palette != nil && !usesPalette(mappings, len(m.Channels), len(palette)) {
		m.warn(code, "the palette's component mapping box is missing or broken; the first component was taken as the index of every column")
		mappings = nil
		for column := range palette {
			mappings = append(mappings, mapping{column: column, throughPalette: true})
		}
		for component := 1; component < len(m.Channels) && len(mappings) < len(m.header.mappings); component++ {
			mappings = append(mappings, mapping{component: component})
		}
	}
	if mappings == nil {
		return
	}
	channels := make([]Channel, len(mappings))
	for i, entry := range mappings {
		if entry.component >= len(m.Channels) || entry.throughPalette && palette == nil {
			m.warn(code, "the component mapping box names a component or a palette that does not exist, and was ignored")
			return
		}
		c := &channels[i]
		if *c = m.Channels[entry.component]; entry.throughPalette {
			column := palette[entry.column]
			c.Format, c.Conversion, c.Column, c.Palette = column.Format, ThroughPalette, entry.column, column.values
		}
	}
	m.Channels = channels
}

// usesPalette is false if the mappings name what does not exist, or if they leave a column unused in a way that cannot
// be meant: some encoders fill in only the first entry, or none.
func usesPalette(mappings []mapping, components, columns int) bool {
	used, distinct := map[int]bool{}, map[mapping]bool{}
	for _, entry := range mappings {
		if entry.component >= components || entry.throughPalette && entry.column >= columns {
			return false
		}
		if distinct[entry] = true; entry.throughPalette {
			used[entry.column] = true
		}
	}
	oneForEachColumn := components == 1 && len(mappings) == columns
	return len(used) == columns || len(mappings) > 0 && len(distinct) == len(mappings) && !oneForEachColumn
}

// applyDefinitions puts the colours first and in order (T.800 I.5.3.6). The other channels keep theirs.
func (m *mapper) applyDefinitions() {
	if m.header.definitions == nil {
		return
	}
	const wholeImage, unassociated = 0, 0xFFFF
	roles := make([]definition, len(m.Channels))
	for i := range roles {
		roles[i] = definition{channel: i, kind: unassociated, color: unassociated}
	}
	for _, d := range m.header.definitions {
		if d.channel >= len(roles) {
			m.warn("bad_channel_definition", "the channel definition box names channel %d of %d, and was ignored", d.channel, len(roles))
			return
		}
		if d.kind != colorChannel || d.color == wholeImage {
			d.color = unassociated
		}
		if roles[d.channel].color == unassociated {
			roles[d.channel] = d
		}
	}
	slices.SortStableFunc(roles, func(a, b definition) int { return cmp.Compare(a.color, b.color) })
	ordered := make([]Channel, len(roles))
	for i, role := range roles {
		if role.color != unassociated && role.color != i+1 {
			m.warn("bad_channel_definition", "the channel definition box does not give colour %d one channel, and was ignored", i+1)
			return
		}
		ordered[i] = m.Channels[role.channel]
	}
	last := roles[len(roles)-1].kind
	m.Channels, m.Meaning.Premultiplied = ordered, last == premultipliedChannel && len(roles) > 1
	m.Meaning.Alpha = m.Meaning.Premultiplied || last == opacityChannel && len(roles) > 1
}

func (m *mapper) applyColorSpace() {
	color := &m.header.color
	available := len(m.Channels)
	if m.Meaning.Alpha {
		available--
	}
	switch {
	case color.name == "":
		return
	case color.colors() > available:
		m.warn("header_mismatch", "the file declares the colour space %s, but has %d colour channels; they come as stored", color.name, available)
		return
	case color.lab != nil && available >= 3 && !m.Channels[0].Float:
		m.warn(notConverted, "%s is converted to RGB only in views; other samples come as stored", color.name)
		m.Colors, m.Meaning.Lab = 3, color.lab.of(m.Channels)
		return
	case !color.usable():
		m.warn(notConverted, "the colour space (%s) is not converted; the samples come as stored", color.name)
	case color.ycc:
		if obstacle := m.convertYCC(); obstacle != "" {
			m.warn(notConverted, "%s is not converted to RGB, because %s; the samples come as stored", color.name, obstacle)
			return
		}
	default:
		m.shareGrid()
	}
	if color.guess != "" {
		m.Warnings = append(m.Warnings, fault.Warning{Code: "color_guessed", Detail: color.guess})
	}
	m.Colors, m.Meaning.Space, m.Meaning.ICC = color.colors(), color.space, color.profile
}

// shareGrid puts all channels on the finest grid, if each has samples and is coarser by whole factors.
func (m *mapper) shareGrid() bool {
	finest := m.Channels[0].Step
	for i := range m.Channels {
		finest = image.Pt(min(finest.X, m.Channels[i].Step.X), min(finest.Y, m.Channels[i].Step.Y))
	}
	for i := range m.Channels {
		step := m.Channels[i].Step
		if step != finest && (step.X%finest.X != 0 || step.Y%finest.Y != 0 || codestream.Scale(m.size.Image, step, 0).Empty()) {
			return false
		}
	}
	for i := range m.Channels {
		m.Channels[i].Step = finest
	}
	return true
}

// convertYCC turns the first three channels into RGB, or says why it cannot.
func (m *mapper) convertYCC() (obstacle string) {
	const maxDepth = 16
	var components [3]int
	for i, c := range m.Channels[:3] {
		switch {
		case c.Conversion != AsStored:
			return "it comes from a palette"
		case c.Plane != m.Channels[0].Plane:
			return "its channels lie in separate planes"
		case c.Signed || c.Depth > maxDepth || c.Depth != m.Channels[0].Depth:
			return "its channels are not unsigned and of one depth up to 16 bits"
		}
		components[i] = c.components[0]
	}
	if !m.shareGrid() {
		return "its channels are not subsampled by whole factors of one another"
	}
	for i := range components {
		m.Channels[i].Conversion, m.Channels[i].components = RedOfYCC+Conversion(i), components
	}
	return ""
}
