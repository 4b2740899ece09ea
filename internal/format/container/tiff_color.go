package container

import (
	"fmt"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/codec/jfif"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/tiff"
	"github.com/subband-dev/subband/internal/format/tiff/coding"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

// The values of Photometric.
const (
	whiteIsZero = 0
	blackIsZero = 1
	rgb         = 2
	paletted    = 3
	separated   = 5
	yCbCr       = 6
	cieLab      = 8
	unsignedLab = 9
)

var photometrics = map[int64]colorSpace{
	whiteIsZero: {name: "gray", space: raster.Gray},
	blackIsZero: {name: "gray", space: raster.Gray},
	rgb:         {name: "RGB", space: raster.RGB},
	paletted:    {name: "RGB", space: raster.RGB},
	separated:   {name: "CMYK", space: raster.CMYK},
	yCbCr:       {name: "YCbCr", space: raster.RGB, ycc: true},
	cieLab:      {name: "CIELab", lab: &tiffLab},
	unsignedLab: {name: "ICCLab", lab: &iccLab},
}

// header says what a level's samples mean, in the terms of a JP2 header.
func (r *tiffReader) header(l *Level, level *tiffLevel) (h *header, err error) {
	p, components := level.pages[0], len(l.size.Components)*l.planes
	h = &header{offset: p.Offset}
	if l.number > 0 { // only the first directory need say these
		full := r.Levels[0].header
		h.resolutionX, h.resolutionY = full.resolutionX, full.resolutionY
	} else if h.resolutionX, h.resolutionY, err = r.resolution(); err != nil {
		return nil, err
	}
	if int64(components) != p.samples*int64(level.channels) {
		r.warn(codestream.Departure(p.Offset, "header_mismatch",
			"the TIFF directory says %d samples, and the codestream, which was followed, %d", p.samples, components/level.channels))
	}
	if h.color, err = r.colorSpace(l, p); err != nil {
		return nil, err
	}
	if level.channels > 1 && p.samples == 1 { // a palette is only how a microscope's channel is shown
		h.color = colorSpace{}
		return h, nil
	}
	profile, err := p.Bytes(tiff.ICCProfile)
	if err != nil {
		return nil, err
	}
	if profile == nil && l.number > 0 {
		profile = r.Levels[0].header.color.profile
	}
	h.color.attach(profile)
	extra, err := p.Integers(tiff.ExtraSamples)
	if err != nil {
		return nil, err
	}
	if p.photometric == paletted {
		if err := h.readColorMap(p); err != nil {
			return nil, err
		}
		for component := 1; component < components; component++ {
			h.mappings = append(h.mappings, mapping{component: component})
		}
		components = len(h.mappings)
	}
	const associated, unassociated = 1, 2
	if len(extra) > 0 && components > 1 && level.channels == 1 {
		if kind, isAlpha := map[int64]int{associated: premultipliedChannel, unassociated: opacityChannel}[extra[len(extra)-1]]; isAlpha {
			h.definitions = []definition{{channel: components - 1, kind: kind}}
		}
	}
	return h, nil
}

func (r *tiffReader) colorSpace(l *Level, p *page) (colorSpace, error) {
	tagged, known := photometrics[p.photometric]
	if !known {
		tagged.name = fmt.Sprintf("TIFF photometric interpretation %d", p.photometric)
	}
	switch {
	case len(l.size.Components) < 3:
		return tagged, nil
	case p.isJPEG2000():
		return r.codestreamColors(l, p, tagged), nil
	case p.compression == coding.JPEG && p.photometric == rgb && p.samples == 3:
		return r.jpegColors(l, p)
	}
	return tagged, nil
}

// codestreamColors tells RGB from YCbCr. Writers disagree on what 33003 and 33004 hold, and tag both as RGB,
// so the codestream comes first, and then the writer's marks.
func (r *tiffReader) codestreamColors(l *Level, p *page, tagged colorSpace) colorSpace {
	s, boxed := l.Model.Stream, &l.others.modelColor
	asRGB, asYCC := photometrics[rgb], photometrics[yCbCr]
	isColor := p.photometric == rgb || p.photometric == yCbCr
	switch {
	case p.compression == aperioRGB:
		return asRGB
	case p.compression == lossyJPEG2000 && isColor && len(s.Components) == 3 && s.Coding.MCT && boxed.name == "" && r.writer.software == "":
		// libvips converts three bands to YCbCr, and then asks for the colour transform too. So here that tells nothing.
		return guessedYCC(p)
	case p.compression == plainJPEG2000 && !tagged.ycc && (!boxed.ycc || !isColor):
		return tagged
	case !isColor && (p.compression != aperioYCC || !r.writer.isAperio() && p.Has(tiff.Photometric)):
		return tagged
	case r.writer.isBioFormats() && !tagged.ycc && !boxed.ycc && s.Components[1].Step == s.Components[0].Step:
		return asRGB
	}
	l.others.sameMCT = true
	switch {
	case s.Coding.MCT: // the codestream's own transform already gives RGB
		return asRGB
	case p.compression == plainJPEG2000 || boxed.ycc || s.Components[1].Step != s.Components[0].Step:
	case boxed.space == raster.RGB:
		return asRGB
	case !r.writer.isAperio() && !tagged.ycc:
		return guessedYCC(p)
	}
	return asYCC
}

func guessedYCC(p *page) colorSpace {
	color := photometrics[yCbCr]
	color.guess = fmt.Sprintf("nothing tells whether compression %d holds RGB or YCbCr in this file, and it was taken for YCbCr; "+
		"if the colours look wrong, use color=rgb", p.compression)
	return color
}

// jpegColors is for JPEG tiles that are tagged as RGB. Some writers leave that tag on YCbCr, which the streams then show.
func (r *tiffReader) jpegColors(l *Level, p *page) (colorSpace, error) {
	places := l.page(0, 0).places
	i := slices.IndexFunc(places, func(r source.Range) bool { return r.Length > 0 })
	if i < 0 {
		return photometrics[rgb], nil
	}
	h, err := jfif.ReadHeader(r.src, places[i].Offset)
	if err != nil && !IsDamage(err) { // damage is told when the tile is read
		return colorSpace{}, err
	}
	if !h.YCbCr {
		return photometrics[rgb], nil
	}
	r.warn(codestream.Departure(p.Offset, "photometric_mismatch", "the TIFF directory says RGB, and its JPEG streams, which were followed, YCbCr"))
	return photometrics[yCbCr], nil
}

// palette returns the colour map, which it reads only once.
func (p *page) palette() (values []int64, err error) {
	if p.colorMap == nil {
		p.colorMap, err = p.Integers(tiff.ColorMap)
	}
	return p.colorMap, err
}

// readColorMap reads all the reds, then the greens, then the blues.
func (h *header) readColorMap(p *page) error {
	values, err := p.palette()
	if err != nil {
		return err
	}
	if len(values) == 0 || len(values)%3 != 0 || len(values) > 3<<16 {
		return fault.DamagedAt(p.Offset, "the TIFF colour map cannot have %d values", len(values))
	}
	if p.bits > 16 || p.sampleFormat == floatSamples {
		return tiff.Unsupported("a palette whose indices are floats, or have more than 16 bits")
	}
	var columns []paletteColumn
	for part := range slices.Chunk(values, len(values)/3) {
		column := paletteColumn{Format: raster.Format{Depth: 16}, values: make([]int32, len(part))}
		for i, v := range part {
			column.values[i] = int32(uint16(v))
		}
		columns = append(columns, column)
	}
	h.setPalette(columns)
	return nil
}
