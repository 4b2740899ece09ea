// Package tiff reads and writes the directories of TIFF and BigTIFF files.
package tiff

// Tag names a field of a directory.
type Tag uint16

// The tags of TIFF 6.0 and its technical notes.
const (
	SubfileType      Tag = 254
	Width            Tag = 256
	Height           Tag = 257
	BitsPerSample    Tag = 258
	Compression      Tag = 259
	Photometric      Tag = 262
	FillOrder        Tag = 266
	Description      Tag = 270
	StripOffsets     Tag = 273
	SamplesPerPixel  Tag = 277
	RowsPerStrip     Tag = 278
	StripByteCounts  Tag = 279
	XResolution      Tag = 282
	YResolution      Tag = 283
	Planar           Tag = 284
	T4Options        Tag = 292
	ResolutionUnit   Tag = 296
	Software         Tag = 305
	Predictor        Tag = 317
	ColorMap         Tag = 320
	TileWidth        Tag = 322
	TileHeight       Tag = 323
	TileOffsets      Tag = 324
	TileByteCounts   Tag = 325
	SubDirectories   Tag = 330
	ExtraSamples     Tag = 338
	SampleFormat     Tag = 339
	JPEGTables       Tag = 347
	YCbCrSubsampling Tag = 530
)

// The private tags of SGI, of the ICC and of GDAL. Package geo has GeoTIFF's.
const (
	Depth        Tag = 32997
	ICCProfile   Tag = 34675
	GDALMetadata Tag = 42112
	GDALNodata   Tag = 42113
)

// Type is that of a field's values.
type Type uint16

// The types of TIFF 6.0 section 2, and of BigTIFF.
const (
	Byte      Type = 1
	ASCII     Type = 2
	Short     Type = 3
	Long      Type = 4
	Rational  Type = 5
	Undefined Type = 7
	Double    Type = 12
	IFD       Type = 13
	Long8     Type = 16
	IFD8      Type = 18
)

// size is a value's length in bytes, or 0 for a type that no field of interest has.
func (t Type) size() int64 {
	switch t {
	case Byte, ASCII, Undefined:
		return 1
	case Short:
		return 2
	case Long, IFD:
		return 4
	case Rational, Double, Long8, IFD8:
		return 8
	}
	return 0
}

func (t Type) isInteger() bool { return t != ASCII && t != Rational && t != Double }
