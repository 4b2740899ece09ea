package export

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/codec/lossless"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/jph"
	"github.com/subband-dev/subband/internal/geo"
	"github.com/subband-dev/subband/internal/raster"
)

var be = binary.BigEndian

func checkHTJ2K(bands []raster.Band, o Options) error {
	if len(bands) > lossless.MaxBands {
		return invalid("%s holds at most %d bands, not %d; choose some, as in bands=1,2,3, or use format=npy", o.Format, lossless.MaxBands, len(bands))
	}
	const wayOut = "; keep the values with format=tiff or npy, or add window=auto or window=lo,hi for an 8-bit view"
	for _, b := range bands {
		switch {
		case o.Window != nil:
		case b.Float:
			return invalid("%s cannot hold floating-point samples"+wayOut, o.Format)
		case b.Depth > lossless.MaxDepth:
			return invalid("%s holds at most %d bits a sample, not %d"+wayOut, o.Format, lossless.MaxDepth, b.Depth)
		}
	}
	return nil
}

// Losses tells what an HTJ2K output cannot say of its samples, and would then be read without.
func Losses(img *raster.Image, o Options) (warnings []fault.Warning) {
	if o.Format != JPH && o.Format != J2C || o.Window != nil {
		return nil
	}
	if img.Nodata != "" {
		warnings = append(warnings, fault.Warning{Code: "nodata_dropped",
			Detail: fmt.Sprintf("HTJ2K has no field for a no-data value, so read the output with nodata=%s", img.Nodata)})
	}
	if img.NeedsMask {
		warnings = append(warnings, fault.Warning{Code: "mask_dropped",
			Detail: "the input marks empty pixels in a way that HTJ2K has no field for, so they count in the output; format=tiff keeps them as a mask"})
	}
	if img.Inverted {
		warnings = append(warnings, fault.Warning{Code: "inversion_dropped",
			Detail: "the input shows its lowest value as white, and HTJ2K as black; the values were kept, so the output looks like a negative"})
	}
	return warnings
}

// spoolBytes is the most of an output that waits in memory for its headers.
const spoolBytes = 16 << 20

// writeHTJ2K writes a lossless codestream, with or without boxes.
func writeHTJ2K(w io.Writer, img *raster.Image, o Options) error {
	space, spool := spaceOf(img), &codestream.Spool{MemoryBytes: spoolBytes, Folder: o.TempFolder}
	defer func() { _ = spool.Close() }() // Its content is of no further use.
	stream, err := lossless.Encode(img.Bands, space == raster.RGB, spool)
	if err != nil {
		return err
	}
	length, err := stream.Finish()
	if err != nil {
		return err
	}
	if o.Format == JPH {
		header := jph.Header(stream.Size(), space == img.Space || len(img.Bands) == 1, colorBox(img, space), channelsBox(img, space), resolutionBox(img.Meaning))
		if _, err := w.Write(slices.Concat([]byte(jph.Start), header, geoJP2Box(img.Geo), jph.BoxHeader("jp2c", length))); err != nil {
			return err
		}
	}
	_, err = stream.WriteTo(w)
	return err
}

// colorBox follows T.800 I.5.3.3, and T.814 D.4 for a profile that JP2 would not allow.
func colorBox(img *raster.Image, space raster.ColorSpace) []byte {
	const enumerated, restrictedICC, anyICC = 1, 2, 3
	icc := profile(img, spaces[space].signature)
	if icc == nil {
		return jph.Box("colr", be.AppendUint32([]byte{enumerated, 0, 0}, spaces[space].enumerated))
	}
	icc = icc[:min(len(icc), max(int(be.Uint32(icc)), raster.ICCHeaderBytes))] // a TIFF may have padded it
	if raster.ICCRestriction(icc) == "" {
		return jph.Box("colr", []byte{restrictedICC, 0, 0}, icc)
	}
	return jph.Box("colr", []byte{anyICC, 0, 0}, icc)
}

// channelsBox tells what the bands after the colours are, if there are any (T.800 I.5.3.6).
func channelsBox(img *raster.Image, space raster.ColorSpace) []byte {
	const color, opacity, premultiplied, unspecified, wholeImage = 0, 1, 2, 65535, 0
	colors := spaces[space].colors
	if len(img.Bands) == colors {
		return nil
	}
	fields := []uint16{uint16(len(img.Bands))}
	for i := range img.Bands {
		kind, association := uint16(unspecified), uint16(unspecified)
		switch isAlpha := img.Alpha && i == len(img.Bands)-1; {
		case i < colors:
			kind, association = color, uint16(i+1)
		case isAlpha && img.Premultiplied:
			kind, association = premultiplied, wholeImage
		case isAlpha:
			kind, association = opacity, wholeImage
		}
		fields = append(fields, uint16(i), kind, association)
	}
	content, _ := binary.Append(nil, be, fields) // Their size is fixed.
	return jph.Box("cdef", content)
}

// resolutionBox gives the resolution of capture (T.800 I.5.3.7.1).
func resolutionBox(m raster.Meaning) []byte {
	x, okX := decimalFraction(m.ResolutionX)
	y, okY := decimalFraction(m.ResolutionY)
	if !okX || !okY {
		return nil
	}
	return jph.Box("res ", jph.Box("resc", y[:4], x[:4], y[4:], x[4:]))
}

// decimalFraction gives the numerator, the denominator and the power of ten that come nearest to v.
// That is exact for whole dots per inch.
func decimalFraction(v float64) (fields []byte, ok bool) {
	exponent := math.Floor(math.Log10(v))
	if !(math.Abs(exponent) <= math.MaxInt8) {
		return nil, false
	}
	mantissa, least := v/math.Pow10(int(exponent)), 1.0
	for denominator := 1.0; denominator*mantissa < math.MaxUint16 && least > 1e-12; denominator++ {
		numerator := math.Round(denominator * mantissa)
		if off := math.Abs(numerator/denominator - mantissa); off < least {
			least, fields = off, be.AppendUint16(be.AppendUint16(fields[:0], uint16(numerator)), uint16(denominator))
		}
	}
	return append(fields, byte(int8(exponent))), true
}

// geoJP2Box holds a GeoTIFF of one pixel, whose place stands for that of the image.
func geoJP2Box(place *geo.Reference) []byte {
	if place == nil {
		return nil
	}
	pixel := &raster.Image{Bands: []raster.Band{raster.NewBand(raster.Format{Depth: 8}, 1, 1)}, Meaning: raster.Meaning{Geo: place}}
	var file bytes.Buffer
	_ = writeTIFF(&file, []*raster.Image{pixel}, Options{}, classicTIFFLimit) // A buffer takes it all.
	return jph.Box("uuid", []byte(geo.GeoJP2UUID), file.Bytes())
}
