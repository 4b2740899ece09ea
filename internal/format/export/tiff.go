package export

import (
	"io"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/geo"
	"github.com/subband-dev/subband/internal/raster"
)

const (
	// classicTIFFLimit is the longest file that 32-bit offsets serve.
	classicTIFFLimit = math.MaxUint32
	stripBytes       = 256 << 10
)

// The tags of TIFF 6.0, the ICC's and GDAL's.
const (
	tagWidth           = 256
	tagHeight          = 257
	tagBitsPerSample   = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagStripOffsets    = 273
	tagSamplesPerPixel = 277
	tagRowsPerStrip    = 278
	tagStripByteCounts = 279
	tagXResolution     = 282
	tagYResolution     = 283
	tagPlanar          = 284
	tagResolutionUnit  = 296
	tagExtraSamples    = 338
	tagSampleFormat    = 339
	tagICCProfile      = 34675
	tagNodata          = 42113
)

// writeTIFF writes uncompressed strips, whose places are known beforehand, so the directory can lead.
// A file longer than classicLimit becomes a BigTIFF.
func writeTIFF(w io.Writer, img *raster.Image, planar bool, classicLimit uint64) error {
	head, fileBytes := tiffHead(img, planar, classicTIFF)
	if fileBytes > classicLimit {
		head, _ = tiffHead(img, planar, bigTIFF)
	}
	if _, err := w.Write(head); err != nil {
		return err
	}
	return writeSamples(w, img, planar)
}

// tiffHead returns all that precedes the samples, and the length of the whole file.
func tiffHead(img *raster.Image, planar bool, dialect tiffDialect) (head []byte, fileBytes uint64) {
	sample := commonType(shapesOf(img))
	rows, lengths := strips(img, planar, sample.bytes)
	offsets := make([]uint64, len(lengths))
	fields := slices.Concat(layoutFields(img, planar, sample), colorFields(img, sample), resolutionFields(img.Meaning), geoFields(img.Geo), []field{
		{tagRowsPerStrip, typeLong, []uint64{uint64(rows)}},
		{tagStripOffsets, dialect.offset, offsets},
		{tagStripByteCounts, dialect.offset, lengths},
	})
	fileBytes = uint64(len(dialect.directory(fields)))
	for i, length := range lengths {
		offsets[i] = fileBytes
		fileBytes += length
	}
	return dialect.directory(fields), fileBytes
}

func strips(img *raster.Image, planar bool, size int) (rows int, lengths []uint64) {
	height, planes, rowBytes := img.Bands[0].Height, len(img.Bands), img.Bands[0].Width*size
	if !planar {
		planes, rowBytes = 1, rowBytes*planes
	}
	rows = min(max(stripBytes/rowBytes, 1), height)
	for y := 0; y < height; y += rows {
		lengths = append(lengths, uint64(min(rows, height-y)*rowBytes))
	}
	return rows, slices.Repeat(lengths, planes)
}

func layoutFields(img *raster.Image, planar bool, sample sampleType) (fields []field) {
	const uncompressed, chunky, separate, unsigned, signed, float = 1, 1, 2, 1, 2, 3
	bands, layout, format := len(img.Bands), uint64(chunky), uint64(unsigned)
	if planar && bands > 1 {
		layout = separate
	}
	if sample.signed {
		format = signed
	}
	if slices.ContainsFunc(img.Bands, func(b raster.Band) bool { return b.Float }) {
		format, fields = float, []field{{tagNodata, typeText, widened([]byte("nan\x00"))}}
	}
	return append(fields, []field{
		{tagWidth, typeLong, []uint64{uint64(img.Bands[0].Width)}},
		{tagHeight, typeLong, []uint64{uint64(img.Bands[0].Height)}},
		{tagSamplesPerPixel, typeShort, []uint64{uint64(bands)}},
		{tagBitsPerSample, typeShort, slices.Repeat([]uint64{uint64(8 * sample.bytes)}, bands)},
		{tagSampleFormat, typeShort, slices.Repeat([]uint64{format}, bands)},
		{tagCompression, typeShort, []uint64{uncompressed}},
		{tagPlanar, typeShort, []uint64{layout}},
	}...)
}

// colorFields takes three unsigned bands of no known space for RGB, as PNG and JPEG must.
func colorFields(img *raster.Image, sample sampleType) []field {
	const blackIsZero, rgb, separated, premultiplied, straight = 1, 2, 5, 1, 2
	opaque := len(img.Bands)
	if img.Alpha {
		opaque--
	}
	photometric, colors, signature := uint64(blackIsZero), 1, "GRAY"
	switch {
	case img.Space == raster.CMYK && opaque >= 4:
		photometric, colors, signature = separated, 4, "CMYK"
	case img.Space == raster.RGB && opaque >= 3, img.Space == raster.Unknown && opaque == 3 && !sample.signed:
		photometric, colors, signature = rgb, 3, "RGB "
	}
	fields := []field{{tagPhotometric, typeShort, []uint64{photometric}}}
	if extra := make([]uint64, len(img.Bands)-colors); len(extra) > 0 {
		if img.Alpha && img.Premultiplied {
			extra[len(extra)-1] = premultiplied
		} else if img.Alpha {
			extra[len(extra)-1] = straight
		}
		fields = append(fields, field{tagExtraSamples, typeShort, extra})
	}
	if icc := profile(img, signature); icc != nil {
		fields = append(fields, field{tagICCProfile, typeBytes, widened(icc)})
	}
	return fields
}

func geoFields(place *geo.Reference) (fields []field) {
	for _, tag := range place.Tags() {
		f := field{uint64(tag.Number), typeText, widened([]byte(tag.Text))}
		if tag.Shorts != nil {
			f.kind, f.values = typeShort, widened(tag.Shorts)
		}
		for _, v := range tag.Doubles {
			f.kind, f.values = typeDouble, append(f.values, math.Float64bits(v))
		}
		fields = append(fields, f)
	}
	return fields
}

// resolutionFields gives pixels per centimetre, or square pixels of no stated size.
func resolutionFields(m raster.Meaning) []field {
	const none, centimetre = 1, 3
	x, y, unit := rational(m.ResolutionX/100), rational(m.ResolutionY/100), uint64(centimetre)
	if x == 0 || y == 0 {
		x, y, unit = rational(1), rational(1), none
	}
	return []field{
		{tagXResolution, typeRational, []uint64{x}},
		{tagYResolution, typeRational, []uint64{y}},
		{tagResolutionUnit, typeShort, []uint64{unit}},
	}
}

// rational returns v with the numerator in the low word, or 0 if it cannot be written.
func rational(v float64) uint64 {
	for denominator := uint64(1e9); denominator > 0; denominator /= 10 {
		if numerator := math.Round(v * float64(denominator)); numerator >= 1 && numerator <= math.MaxUint32 {
			return denominator<<32 | uint64(numerator)
		}
	}
	return 0
}
