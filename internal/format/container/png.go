package container

import (
	"bytes"
	"compress/zlib"
	"errors"
	"image"
	"image/png"
	"io"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/storage/source"
)

const (
	pngSignature    = "\x89PNG\r\n\x1A\n"
	maxPNGChunks    = 1 << 16  // before the samples
	maxProfileBytes = 16 << 20 // of a chunk that is read, and of the profile in it
)

// The colour types of PNG 11.2.1.
const (
	pngGray      = 0
	pngRGB       = 2
	pngIndexed   = 3
	pngGrayAlpha = 4
	pngRGBA      = 6
)

// pngTypes gives each colour type's depths, and where its components lie among a pixel's red, green, blue and alpha.
var pngTypes = map[byte]struct {
	depths     []byte
	components []int
}{
	pngGray:      {[]byte{1, 2, 4, 8, 16}, []int{0}},
	pngRGB:       {[]byte{8, 16}, []int{0, 1, 2}},
	pngIndexed:   {[]byte{1, 2, 4, 8}, []int{0}},
	pngGrayAlpha: {[]byte{8, 16}, []int{0, 3}},
	pngRGBA:      {[]byte{8, 16}, []int{0, 1, 2, 3}},
}

// pngReader reads a PNG file, which is one cell.
type pngReader struct {
	*File
	src    *source.Source
	chunks map[string][]byte // those before the samples that are of use
	size   image.Point
}

func (f *File) readPNG(src *source.Source) error {
	r := pngReader{File: f, src: src, chunks: map[string][]byte{}}
	if err := r.readChunks(); err != nil {
		return err
	}
	start := r.chunks["IHDR"]
	if len(start) != 13 || be32(start) == 0 || be32(start[4:]) == 0 || !slices.Contains(pngTypes[start[9]].depths, start[8]) {
		return fault.DamagedAt(int64(len(pngSignature)), "the PNG header is missing, or has impossible values")
	}
	format, colorType := raster.Format{Depth: int(start[8])}, start[9]
	f.kind, r.size = "png", sizeOf(be32(start), be32(start[4:]))
	l := &f.Levels[0]
	if err := r.setCell(l, format, pngTypes[colorType].components, colorType == pngGray); err != nil {
		return err
	}
	h, err := r.header(colorType)
	if err != nil {
		return err
	}
	f.declare(l, h)
	if _, animated := r.chunks["acTL"]; animated {
		f.warn(fault.Warning{Code: "ignored_image", Detail: "the PNG file is animated, and only its still image was read"})
	}
	switch transparent := r.chunks["tRNS"]; {
	case colorType == pngGray && len(transparent) == 2:
		f.Empty.Nodata = Everywhere(Between(be16(transparent), be16(transparent)))
	case colorType == pngRGB && len(transparent) == 6: // a pixel must match in all three, which the library tells by alpha
		l.Mask = new(Level)
		if err := r.setCell(l.Mask, format, []int{3}, false); err != nil {
			return err
		}
		f.declare(l.Mask, new(header))
	}
	return nil
}

func (r *pngReader) readChunks() error {
	const what, framing = "a PNG chunk", 12
	cursor := source.Cursor{Source: r.src, Reach: 1 << 10}
	offset := int64(len(pngSignature))
	for range maxPNGChunks {
		head, err := cursor.At(offset, 8, what)
		if err != nil {
			return err
		}
		length, name := be32(head), string(head[4:])
		switch name {
		case "IDAT":
			return findEnd(r.src, offset, "IEND\xAE\x42\x60\x82", "its IEND chunk")
		case "IEND":
			return fault.DamagedAt(offset, "the PNG file has no samples")
		case "IHDR", "PLTE", "tRNS", "iCCP", "pHYs", "acTL":
			if _, again := r.chunks[name]; again || length > maxProfileBytes {
				return fault.DamagedAt(offset, "the PNG chunk %s comes twice, or is too long", name)
			}
			data, err := cursor.At(offset+8, length, what)
			if err != nil {
				return err
			}
			r.chunks[name] = bytes.Clone(data)
		}
		offset += framing + length
	}
	return fault.New(fault.TooLarge, "the PNG file has more than the limit of %d chunks before its samples; save it again without them", maxPNGChunks)
}

func (r *pngReader) header(colorType byte) (*header, error) {
	h := &header{offset: int64(len(pngSignature)), color: photometrics[rgb]}
	bands := len(pngTypes[colorType].components)
	switch colorType {
	case pngGray, pngGrayAlpha:
		h.color = photometrics[blackIsZero]
	case pngIndexed:
		colors := r.chunks["PLTE"]
		if len(colors) == 0 || len(colors)%3 != 0 || len(colors) > 3*256 {
			return nil, fault.DamagedAt(h.offset, "the PNG palette cannot have %d bytes", len(colors))
		}
		h.setPalette(pngPalette(colors, r.chunks["tRNS"]))
		bands = len(h.palette)
	}
	if bands%2 == 0 {
		h.definitions = []definition{{channel: bands - 1, kind: opacityChannel}}
	}
	const metre = 1
	if density := r.chunks["pHYs"]; len(density) == 9 && density[8] == metre && be32(density) > 0 && be32(density[4:]) > 0 {
		h.resolutionX, h.resolutionY = float64(be32(density)), float64(be32(density[4:]))
	}
	h.color.attach(pngProfile(r.chunks["iCCP"]))
	return h, nil
}

// pngPalette has a column of opacities if the file lists any. The entries beyond that list are opaque.
func pngPalette(colors, opacities []byte) []paletteColumn {
	columns := make([]paletteColumn, 3+min(len(opacities), 1))
	opacities = slices.Concat(opacities, bytes.Repeat([]byte{255}, 256))
	for entry := range len(colors) / 3 {
		values := append(slices.Clone(colors[3*entry:][:3]), opacities[entry])
		for i := range columns {
			columns[i].Depth, columns[i].values = 8, append(columns[i].values, int32(values[i]))
		}
	}
	return columns
}

// pngProfile returns nil for a damaged chunk, on which no sample depends.
func pngProfile(chunk []byte) []byte {
	_, compressed, _ := bytes.Cut(chunk, []byte("\x00\x00")) // after the name and the method
	inflater, err := zlib.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil
	}
	profile, err := io.ReadAll(io.LimitReader(inflater, maxProfileBytes))
	if err != nil || len(profile) == maxProfileBytes {
		return nil
	}
	return profile
}

// setCell makes a level of some of the library's components. It stretches grey of under 8 bits, which is undone.
func (r *pngReader) setCell(l *Level, format raster.Format, components []int, isGray bool) error {
	size, sampleBytes, shift := r.size, format.SampleBytes(), 0
	if isGray {
		shift = max(8-format.Depth, 0)
	}
	return r.setWholeImage(l, r.src, size, format, len(components), func(dst, file []byte) error {
		decoded, err := png.Decode(bytes.NewReader(file))
		if err != nil {
			return err
		}
		pix := pixelsOf(decoded)
		pixelBytes := len(pix) / (size.X * size.Y)
		if decoded.Bounds().Size() != size || pixelBytes < (slices.Max(components)+1)*sampleBytes {
			return errors.New("they are not as the header says")
		}
		for i, c := range components {
			for k := range sampleBytes {
				from, to, step := pix[c*sampleBytes+k:], dst[i*sampleBytes+k:], len(components)*sampleBytes
				for pixel := range size.X * size.Y {
					to[pixel*step] = from[pixel*pixelBytes] >> shift
				}
			}
		}
		return nil
	})
}

func pixelsOf(decoded image.Image) []byte {
	switch m := decoded.(type) {
	case *image.Gray:
		return m.Pix
	case *image.Gray16:
		return m.Pix
	case *image.Paletted:
		return m.Pix
	case *image.RGBA:
		return m.Pix
	case *image.RGBA64:
		return m.Pix
	case *image.NRGBA:
		return m.Pix
	case *image.NRGBA64:
		return m.Pix
	}
	return nil
}
