package options

import (
	"math"

	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/query/zone"
)

// Scope is a set of things that a route does. An option applies where the scopes meet.
type Scope uint

// The scopes.
const (
	Stats      Scope = 1 << iota // asks for statistics
	Pixels                       // asks for pixels
	Validate                     // checks a file against the standard
	Transcode                    // asks for a file as HTJ2K
	Input                        // is an input of a job
	NamedImage                   // is one of an input's several images
	Upload                       // has a file in its body
	Import                       // may name a path on the server
	OneShot                      // asks about the file in its body
	Paged                        // lists
	Images                       // lists images
	Jobs                         // lists jobs
	Items                        // lists a job's items
	Waitable                     // reads one job

	reading = Stats | Pixels
)

// Option describes one name.
type Option struct {
	Name    string
	Scope   Scope
	Type    string   // as in JSON Schema; "" is any JSON, which a query holds as text
	Element string   // the Type of an array's elements, which a query separates by commas; "" is any
	Choices []string // the allowed values, if they are few
	Example string   // as in a query
	Meaning string   // in Markdown

	set setter
}

// A setter's error completes the sentence "... but must be".
type setter func(s *Set, text string) error

// Limits of values. Those that depend on the file are checked against it later.
const (
	LongestName  = label.Longest
	LongestZones = zone.MaxBytes
	LongestPage  = 10000
	mostBands    = 16384   // T.800 table A.9
	farthest     = 1 << 40 // beyond any canvas, and safe to add
	unbounded    = math.MaxInt32
)

// Table lists every option.
var Table = []Option{
	{Name: "backend", Scope: reading | Validate | Transcode, Type: "string", Choices: []string{"auto", "gpu", "cpu"}, Example: "gpu",
		Meaning: "Where to decode. `gpu` fails rather than use the CPU.",
		set:     text(func(s *Set) *string { return &s.Backend })},
	{Name: "region", Scope: reading, Type: "array", Element: "integer", Example: "0,0,512,512",
		Meaning: "x, y, width and height in full-resolution pixels, cropped at the border.",
		set:     setRegion},
	{Name: "reduce", Scope: reading, Type: "integer", Example: "1",
		Meaning: "Halves the size this many times. Palettes, categories and images with empty pixels take full-resolution samples; the rest drop resolution levels.",
		set:     index(func(s *Set) *int { return &s.Reduce })},
	{Name: "layers", Scope: reading, Type: "integer", Example: "1",
		Meaning: "Quality layers to read. The default is all.",
		set:     whole(1, unbounded, func(s *Set) *int { return &s.Layers })},
	{Name: "bands", Scope: reading | NamedImage, Type: "array", Example: "1,3",
		Meaning: "The bands to read, counted from 1, or a product's by name, such as `B04,B08`. For one of several images, the band that its name stands for.",
		set:     setBands},
	{Name: "resolution", Scope: reading, Type: "integer", Example: "60",
		Meaning: "Reads a Sentinel-2 product's bands at this many metres, or else at the nearest finer resolution. By default each is at its finest.",
		set:     whole(1, unbounded, func(s *Set) *int { return &s.Resolution })},
	{Name: "frame", Scope: reading | NamedImage, Type: "integer", Example: "0",
		Meaning: "The frame of a multi-frame file, from 0. The default is all: pixels then have a leading axis, or a TIFF page for each.",
		set:     index(func(s *Set) *int { s.Frame = new(int); return s.Frame })},
	{Name: "level", Scope: reading, Type: "integer", Example: "0",
		Meaning: "The level of a slide's pyramid, from 0.",
		set:     index(func(s *Set) *int { return &s.Level })},
	{Name: "color", Scope: reading, Type: "string", Choices: []string{"auto", "raw", "rgb", "ycbcr"}, Example: "raw",
		Meaning: "`auto` applies what the container declares; `raw` gives the stored components. `rgb` and `ycbcr` say what the first three hold, where the file does not say or says wrongly; YCbCr is converted to RGB.",
		set:     text(func(s *Set) *string { return &s.Color })},
	{Name: "partial", Scope: reading | Validate | Upload, Type: "boolean", Example: "true",
		Meaning: "Take what a cut-short file holds, with a warning. A file that is damaged past its main headers can then be stored and described too. Validation always takes what is there.",
		set:     flag(func(s *Set) *bool { return &s.Partial })},
	{Name: "dtype", Scope: reading | Upload, Type: "string", Choices: []string{"float32"}, Example: "float32",
		Meaning: "The file is nothing but little-endian samples of this type, in one row. A stored image remembers it.",
		set:     text(func(s *Set) *string { return &s.DType })},

	{Name: "nodata", Scope: reading | NamedImage, Example: "0",
		Meaning: "A stored value to leave out, in place of the one that the file declares. `none` counts all that the file declares empty. NaN is always left out.",
		set:     setNodata},
	{Name: "valid", Scope: reading | NamedImage, Type: "array", Element: "number", Example: "1,10000",
		Meaning: "The lowest and highest stored values to keep.",
		set:     setValid},
	{Name: "scale", Scope: reading | NamedImage, Type: "number", Example: "0.0001",
		Meaning: "Values become value * scale + offset, after masking.",
		set:     number(func(s *Set) **float64 { return &s.Scale })},
	{Name: "offset", Scope: reading | NamedImage, Type: "number", Example: "-1000",
		Meaning: "Added to each value, after `scale`.",
		set:     number(func(s *Set) **float64 { return &s.Offset })},
	{Name: "rescale", Scope: reading | NamedImage, Type: "boolean", Example: "true",
		Meaning: "Take the scale and offset from the file, which gives a CT image in Hounsfield units. For a stack the default is `true`.",
		set:     setRescale},
	{Name: "expression", Scope: reading, Type: "string", Example: "(b2-b1)/(b2+b1)",
		Meaning: "Band maths, whose result takes the place of the bands. Several, between semicolons, give a band each.",
		set:     formula(func(s *Set) *string { return &s.Expression })},
	{Name: "mask", Scope: reading, Type: "string", Example: "b1>100",
		Meaning: "A condition that keeps a pixel.",
		set:     formula(func(s *Set) *string { return &s.Mask })},

	{Name: "ddof", Scope: Stats, Type: "integer", Example: "1",
		Meaning: "The variance divides by the count less this: 0 (the default) for a population, 1 for a sample.",
		set:     whole(0, unbounded, func(s *Set) *int { return &s.DDOF })},
	{Name: "percentiles", Scope: Stats, Type: "array", Element: "number", Example: "2,50,98",
		Meaning: "Exact percentiles, from 0 to 100. Each gives a field, such as `percentile_2`.",
		set:     numbers("numbers from 0 to 100, such as 2,50,98", func(s *Set) *[]float64 { return &s.Percentiles })},
	{Name: "method", Scope: Stats, Type: "string", Choices: []string{analysis.Linear, analysis.InvertedCDF}, Example: analysis.InvertedCDF,
		Meaning: "numpy's method for percentiles. The default is `linear`.",
		set:     text(func(s *Set) *string { return &s.Method })},
	{Name: "bins", Scope: Stats, Type: "integer", Example: "256",
		Meaning: "Gives `histogram` as `[counts, edges]`, with this many equal bins, by numpy's rules.",
		set:     whole(1, analysis.MaxBins, func(s *Set) *int { return &s.Bins })},
	{Name: "range", Scope: Stats, Type: "array", Element: "number", Example: "0,255",
		Meaning: "The histogram's outer edges. The default is the least and greatest value.",
		set:     numbers("two numbers lo,hi", func(s *Set) *[]float64 { return &s.Range })},
	{Name: "categorical", Scope: Stats, Type: "boolean", Example: "true",
		Meaning: "Gives `histogram` as `[counts, values]`, with a count for each value that occurs.",
		set:     flag(func(s *Set) *bool { return &s.Categorical })},
	{Name: "grid", Scope: Stats, Type: "array", Element: "integer", Example: "256,256",
		Meaning: "The width and height of cells, in full-resolution pixels. Each gets an entry in `zones`, in row order.",
		set:     setGrid},
	{Name: "zones", Scope: Stats, Example: "[[0,0,64,64],[64,0,64,64]]",
		Meaning: "GeoJSON polygons and points, or a list of them and of `[x, y, w, h]`. Each gets an entry in `zones`, with its feature's properties.",
		set:     setZones},
	{Name: "zones_crs", Scope: Stats, Type: "string", Example: "lonlat",
		Meaning: "What GeoJSON's coordinates are: `pixel`, `image` for the image's own CRS, `lonlat`, or `EPSG:` and a code. On a georeferenced image the default is `lonlat` if they could be degrees, and otherwise `image`.",
		set:     text(func(s *Set) *string { return &s.ZonesCRS })},
	{Name: "all_touched", Scope: Stats, Type: "boolean", Example: "true",
		Meaning: "A polygon takes every pixel that it touches, as in GDAL. By default it takes those whose centres it holds.",
		set:     flag(func(s *Set) *bool { return &s.AllTouched })},

	{Name: "pad", Scope: Pixels, Type: "boolean", Example: "true",
		Meaning: "A `region` that crosses the border keeps its size, and is filled with the no-data value or else 0.",
		set:     flag(func(s *Set) *bool { return &s.Pad })},
	{Name: "format", Scope: Pixels, Type: "string", Choices: []string{"npy", "raw", "png", "tiff", "jpeg", "jph", "j2c"}, Example: "png",
		Meaning: "The file format of the pixels. The default is `npy`. `jph` and `j2c` are lossless HTJ2K, with boxes and without.",
		set:     text(func(s *Set) *string { return &s.Format })},
	{Name: "compress", Scope: Pixels, Type: "string", Choices: []string{"none", "deflate", "zstd"}, Example: "deflate",
		Meaning: "Lossless compression for `format=tiff`. The default is `none`.",
		set:     text(func(s *Set) *string { return &s.Compress })},
	{Name: "layout", Scope: Pixels, Type: "string", Choices: []string{"hwc", "chw"}, Example: "chw",
		Meaning: "The order of the axes in `npy` and `raw`.",
		set:     text(func(s *Set) *string { return &s.Layout })},
	{Name: "window", Scope: Pixels, Type: "string", Example: "auto",
		Meaning: "`low,high` or `auto`: the values that an 8-bit view maps to 0 and 255.",
		set:     setWindow},

	{Name: "profile", Scope: Validate, Example: `{"levels":5,"progression":"RPCL"}`,
		Meaning: "A house profile: the values that fields of `coding` must have. Each other value is a departure, and makes the file invalid.",
		set:     setProfile},
	{Name: "container", Scope: Transcode, Type: "string", Choices: []string{"jph", "j2c"}, Example: "jph",
		Meaning: "`jph` has boxes, and `j2c` is a bare codestream. By default the output has boxes if the input has.",
		set:     text(func(s *Set) *string { return &s.Format })},

	{Name: "name", Scope: Upload | Input, Type: "string", Example: "B04.jp2",
		Meaning: "A label for the file, or for a job's item.",
		set:     setName},
	{Name: "stack", Scope: Upload, Type: "boolean", Example: "false",
		Meaning: "The files of an archive, form or folder are one DICOM series or Sentinel-2 product, which is read as one image. A `.SAFE` needs no asking.",
		set:     flag(func(s *Set) *bool { return &s.Stack })},
	{Name: "store", Scope: OneShot, Type: "boolean", Example: "false",
		Meaning: "Whether to keep the file and its result. The default is `true`, but for DICOM, which names a patient.",
		set:     flag(func(s *Set) *bool { s.Store = new(bool); return s.Store })},
	{Name: "link", Scope: Import, Type: "boolean", Example: "false",
		Meaning: "With a `path`, `true` reads its files in place instead of copying them.",
		set:     flag(func(s *Set) *bool { return &s.Link })},
	{Name: "wait", Scope: Waitable, Type: "string", Example: "30s",
		Meaning: "How long to wait for a final state.",
		set:     setWait},
	{Name: "format", Scope: Items, Type: "string", Choices: []string{"json", "ndjson", "csv"}, Example: "csv",
		Meaning: "`json` is paged; the others stream every item.",
		set:     text(func(s *Set) *string { return &s.Format })},
	{Name: "state", Scope: Items, Type: "string", Choices: []string{"queued", "succeeded", "failed", "cancelled"}, Example: "failed",
		Meaning: "Lists only the items in this state.",
		set:     text(func(s *Set) *string { return &s.State })},
	{Name: "valid", Scope: Items, Type: "boolean", Example: "false",
		Meaning: "Lists only a `validate` job's valid files, or with `false` its invalid ones.",
		set:     flag(func(s *Set) *bool { s.Verdict = new(bool); return s.Verdict })},
	{Name: "state", Scope: Jobs, Type: "string", Choices: []string{"queued", "running", "succeeded", "failed", "cancelled"}, Example: "running",
		Meaning: "Lists only the jobs in this state.",
		set:     text(func(s *Set) *string { return &s.State })},
	{Name: "kind", Scope: Jobs, Type: "string", Choices: []string{"stats", "decode", "validate", "transcode"}, Example: "stats",
		Meaning: "Lists only the jobs of this kind.",
		set:     text(func(s *Set) *string { return &s.Kind })},
	{Name: "q", Scope: Images, Type: "string", Example: "B04",
		Meaning: "Lists only the images with a name that holds each of these words, whatever its case and accents, or whose id begins with it.",
		set:     text(func(s *Set) *string { return &s.Search })},
	{Name: "cursor", Scope: Paged, Type: "string", Example: "1000",
		Meaning: "The `next` of the page before.",
		set:     text(func(s *Set) *string { return &s.Cursor })},
	{Name: "limit", Scope: Paged, Type: "integer", Example: "100",
		Meaning: "The most entries in a page.",
		set:     whole(1, LongestPage, func(s *Set) *int { return &s.Limit })},
}
