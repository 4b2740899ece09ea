package export

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/format/tiff"
	"github.com/subband-dev/subband/internal/geo"
	"github.com/subband-dev/subband/internal/raster"
)

// classicTIFFLimit is the longest file that 32-bit offsets serve.
const classicTIFFLimit = math.MaxUint32

// writeTIFF writes a page for each frame and mask: its directory, and then its strips. A file longer than classicLimit becomes a BigTIFF.
func writeTIFF(w io.Writer, frames []*raster.Image, o Options, classicLimit uint64) error {
	var pages []*tiffStrips
	sample, keep := commonType(frames...), keptBytes/int64(len(frames))
	if o.Frugal {
		keep = stripBytes / int64(len(frames))
	}
	masks := maskPages(frames, o, keep/8)
	for i, frame := range frames {
		if pages = append(pages, newTIFFStrips(frame, sample, o, keep)); masks != nil {
			pages = append(pages, masks[i])
		}
	}
	dialect, end := tiff.Classic, uint64(len(tiff.Classic.Header))
	for _, page := range pages {
		if _, end = tiffDirectory(page, tiff.Classic, end+end%2, false); end > classicLimit {
			dialect = tiff.Big
		}
	}
	before, end := []byte(dialect.Header), uint64(len(dialect.Header))
	for i, page := range pages {
		var directory []byte
		directory, end = tiffDirectory(page, dialect, end+end%2, i == len(pages)-1)
		if _, err := w.Write(append(before, directory...)); err != nil {
			return err
		}
		if err := page.write(w); err != nil {
			return err
		}
		before = make([]byte, end%2) // TIFF 6.0 section 2: a directory begins on a word boundary.
	}
	return nil
}

// tiffDirectory returns the directory of a page that starts at an offset, and where the page's strips end.
func tiffDirectory(strips *tiffStrips, dialect tiff.Dialect, start uint64, isLast bool) (directory []byte, end uint64) {
	img, planar, sample, lengths := strips.img, strips.planar, strips.sample, strips.lengths
	offsets := make([]uint64, len(lengths))
	fields := maskFields(strips.maskWidth, img.Bands[0].Height)
	if strips.maskWidth == 0 {
		fields = slices.Concat(layoutFields(img, planar, sample), colorFields(img), resolutionFields(img.Meaning), geoFields(img.Geo), rescaleFields(img.Rescales))
	}
	fields = slices.Concat(fields, strips.fields(), []tiff.Entry{
		{Tag: tiff.StripOffsets, Type: dialect.Offset, Values: offsets},
		{Tag: tiff.StripByteCounts, Type: dialect.Offset, Values: lengths},
	})
	end = start + uint64(len(dialect.Directory(fields, start, 0)))
	for i, length := range lengths {
		offsets[i] = end
		end += length
	}
	if isLast {
		return dialect.Directory(fields, start, 0), end
	}
	return dialect.Directory(fields, start, end+end%2), end
}

func layoutFields(img *raster.Image, planar bool, sample sampleType) (fields []tiff.Entry) {
	const chunky, separate, unsigned, signed, float = 1, 2, 1, 2, 3
	bands, layout, format := len(img.Bands), uint64(chunky), uint64(unsigned)
	if planar && bands > 1 {
		layout = separate
	}
	if sample.signed {
		format = signed
	}
	nodata := img.Nodata
	if sample.float {
		format, nodata = float, cmp.Or(nodata, raster.NaN)
	}
	if nodata != "" {
		text := strings.Replace(strings.ToLower(string(nodata)), "infinity", "inf", 1) // as GDAL spells them
		fields = []tiff.Entry{tiff.Text(tiff.GDALNodata, text)}
	}
	return append(fields, []tiff.Entry{
		tiff.Integers(tiff.Width, tiff.Long, img.Bands[0].Width),
		tiff.Integers(tiff.Height, tiff.Long, img.Bands[0].Height),
		tiff.Integers(tiff.SamplesPerPixel, tiff.Short, bands),
		tiff.Integers(tiff.BitsPerSample, tiff.Short, slices.Repeat([]uint64{uint64(8 * sample.bytes)}, bands)...),
		tiff.Integers(tiff.SampleFormat, tiff.Short, slices.Repeat([]uint64{format}, bands)...),
		tiff.Integers(tiff.Planar, tiff.Short, layout),
	}...)
}

func colorFields(img *raster.Image) []tiff.Entry {
	const premultiplied, straight = 1, 2
	space := spaces[spaceOf(img)]
	fields := []tiff.Entry{tiff.Integers(tiff.Photometric, tiff.Short, space.photometric)}
	if extra := make([]uint64, len(img.Bands)-space.colors); len(extra) > 0 {
		if img.Alpha && img.Premultiplied {
			extra[len(extra)-1] = premultiplied
		} else if img.Alpha {
			extra[len(extra)-1] = straight
		}
		fields = append(fields, tiff.Integers(tiff.ExtraSamples, tiff.Short, extra...))
	}
	if icc := profile(img, space.signature); icc != nil {
		fields = append(fields, tiff.Integers(tiff.ICCProfile, tiff.Undefined, icc...))
	}
	return fields
}

// rescaleFields declares each band's scale and offset as GDAL does.
func rescaleFields(rescales []raster.Rescale) []tiff.Entry {
	if rescales == nil {
		return nil
	}
	text := []byte("<GDALMetadata>")
	for band, r := range rescales {
		text = fmt.Appendf(text, `<Item name="SCALE" sample="%d" role="scale">%v</Item>`, band, r.Scale)
		text = fmt.Appendf(text, `<Item name="OFFSET" sample="%d" role="offset">%v</Item>`, band, r.Offset)
	}
	return []tiff.Entry{tiff.Text(tiff.GDALMetadata, string(text)+"</GDALMetadata>")}
}

func geoFields(place *geo.Reference) (fields []tiff.Entry) {
	for _, tag := range place.Tags() {
		switch {
		case tag.Shorts != nil:
			fields = append(fields, tiff.Integers(tiff.Tag(tag.Number), tiff.Short, tag.Shorts...))
		case tag.Doubles != nil:
			fields = append(fields, tiff.Doubles(tiff.Tag(tag.Number), tag.Doubles...))
		default:
			fields = append(fields, tiff.Integers(tiff.Tag(tag.Number), tiff.ASCII, []byte(tag.Text)...))
		}
	}
	return fields
}

// resolutionFields gives pixels per centimetre, or square pixels of no stated size.
func resolutionFields(m raster.Meaning) []tiff.Entry {
	const none, centimetre = 1, 3
	x, y, unit := rational(m.ResolutionX/100), rational(m.ResolutionY/100), uint64(centimetre)
	if x == 0 || y == 0 {
		x, y, unit = rational(1), rational(1), none
	}
	return []tiff.Entry{
		tiff.Integers(tiff.XResolution, tiff.Rational, x),
		tiff.Integers(tiff.YResolution, tiff.Rational, y),
		tiff.Integers(tiff.ResolutionUnit, tiff.Short, unit),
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
