package container

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/tiff"
	"github.com/subband-dev/subband/internal/geo"
	"github.com/subband-dev/subband/internal/raster"
)

// tiffWriter is the marks that a file's writer has left in its first image.
type tiffWriter struct {
	description, software string
	ome                   *omeDocument // or nil
	damagedOME            bool
}

func writerOf(p *page) (w tiffWriter, err error) {
	if w.description, err = p.Text(tiff.Description); err != nil {
		return w, err
	}
	if ome, err := parseOME(w.description); err == nil {
		w.ome = ome
	} else {
		w.damagedOME = true
	}
	w.software, err = p.Text(tiff.Software)
	return w, err
}

func (w *tiffWriter) isAperio() bool { return strings.HasPrefix(w.description, "Aperio") }

func (w *tiffWriter) isScanner() bool {
	return w.isAperio() || strings.HasPrefix(w.software, "Philips")
}

func (w *tiffWriter) isBioFormats() bool {
	return strings.Contains(w.software, "Bio-Formats") || w.ome != nil && strings.Contains(w.ome.Creator, "Bio-Formats")
}

// imageJ returns a count from ImageJ's description, which has a name=value on each line, or 0.
func (w *tiffWriter) imageJ(name string) int {
	_, rest, found := strings.Cut(w.description, "\n"+name+"=")
	if !found || !strings.HasPrefix(w.description, "ImageJ=") {
		return 0
	}
	value, _, _ := strings.Cut(rest, "\n")
	count, _ := strconv.Atoi(strings.TrimSpace(value)) // what is no number counts as 0
	return count
}

// stackLength returns the number of pages that the description counts, or 0. ImageJ and tifffile may give only the first a directory.
func (w *tiffWriter) stackLength(first *page) float64 {
	var shaped struct {
		Shape     []float64
		Truncated bool
	}
	if json.Unmarshal([]byte(w.description), &shaped) != nil || !shaped.Truncated {
		return float64(w.imageJ("images"))
	}
	samples := 1.0
	for _, side := range shaped.Shape {
		samples *= side
	}
	return samples / (float64(first.size.X) * float64(first.size.Y) * float64(first.samples))
}

var (
	aperioMicrons = regexp.MustCompile(`\|MPP = ([0-9.,eE+-]+)`)
	omeUnits      = map[string]float64{"": 1e-6, "µm": 1e-6, "μm": 1e-6, "um": 1e-6, "nm": 1e-9, "mm": 1e-3, "cm": 1e-2, "m": 1} // in metres
)

// perMetre gives the pixels in a metre for the length of one, or 0 if that is no positive number.
func perMetre(length string, metres float64) float64 {
	value, _ := strconv.ParseFloat(strings.Replace(length, ",", ".", 1), 64) // scanners write the comma of their locale
	return usableResolution(1 / (value * metres))
}

func usableResolution(v float64) float64 {
	if v > 1e-30 && v < 1e30 {
		return v
	}
	return 0
}

// resolution gives the full-resolution pixels in a metre, or zeros. A microscope's own word comes before the tags.
func (r *tiffReader) resolution() (x, y float64, err error) {
	if match := aperioMicrons.FindStringSubmatch(r.writer.description); match != nil {
		x = perMetre(match[1], 1e-6)
		y = x
	} else if ome := r.writer.ome; ome != nil && len(ome.Images) > 0 {
		p := &ome.Images[0]
		x, y = perMetre(p.PhysicalSizeX, omeUnits[p.PhysicalSizeXUnit]), perMetre(p.PhysicalSizeY, omeUnits[p.PhysicalSizeYUnit])
	}
	if x*y > 0 {
		return x, y, nil
	}
	const inch, centimetre = 2, 3
	units := map[int64]float64{inch: 1 / 0.0254, centimetre: 100}[r.main.Value(tiff.ResolutionUnit, inch)]
	across, err := r.main.Floats(tiff.XResolution)
	down, downErr := r.main.Floats(tiff.YResolution)
	if err = cmp.Or(err, downErr); len(across) == 0 || len(down) == 0 {
		if fault.CodeOf(err) == fault.Malformed { // no sample depends on it
			err = nil
		}
		return 0, 0, err
	}
	if x, y = usableResolution(across[0]*units), usableResolution(down[0]*units); x*y == 0 {
		return 0, 0, nil
	}
	return x, y, nil
}

// readGDALTags reads the georeference, and each frame's no-data value, scales and offsets.
func (r *tiffReader) readGDALTags(full *tiffLevel) error {
	place, warnings, err := geo.FromTIFF(r.main.Directory)
	if err != nil {
		return err
	}
	r.Geo = place
	r.warn(warnings...)
	var nodata ValueTable
	for frame := range slices.Chunk(full.pages, full.channels) {
		p := frame[0]
		values, err := r.readNodata(p)
		if err != nil {
			return err
		}
		if nodata != nil && !p.Has(tiff.GDALNodata) { // a writer may say it only once
			values = nodata[0][0]
		}
		display, err := r.readRescales(p, len(r.Levels[0].declared.Channels))
		if err != nil {
			return err
		}
		nodata, r.displays = append(nodata, []Values{values}), append(r.displays, display)
	}
	if slices.ContainsFunc(nodata, func(frame []Values) bool { return frame[0] != Values{} }) {
		r.Empty.Nodata = nodata
	}
	return r.readNodataValues(full)
}

func (r *tiffReader) readNodata(p *page) (Values, error) {
	text, err := p.Text(tiff.GDALNodata)
	if text = strings.TrimSpace(text); text == "" {
		return Values{}, err
	}
	value, ok := raster.ParseDecimal(text)
	if !ok {
		r.warn(fault.Warning{Code: "nodata_ignored", Offset: p.Offset, Detail: "GDAL_NODATA is not a number, so every pixel counts; give nodata"})
		return Values{}, nil
	}
	if limit := p.floatLimitNear(value.Float64()); limit != 0 { // the samples may hold either
		ends := []raster.Decimal{raster.DecimalOf(limit), raster.DecimalOf(math.Copysign(min(math.Abs(limit), math.Abs(value.Float64())), limit))}
		if limit > 0 {
			slices.Reverse(ends)
		}
		return Values{Low: ends[0], High: ends[1], Value: raster.DecimalOf(limit)}, nil
	}
	return Only(value), nil
}

// floatLimitNear returns the lowest or highest float of the page's type if v is that number with fewer digits, and otherwise 0.
// ArcGIS and others declare -3.402823e+38 or -3.40282e+38, and store the lowest float32, which neither rounds to.
func (p *page) floatLimitNear(v float64) float64 {
	limit := map[int64]float64{32: math.MaxFloat32, 64: math.MaxFloat64}[p.bits]
	if p.sampleFormat != floatSamples || limit == 0 {
		return 0
	}
	if p.bits == 32 && math.Abs(float64(float32(v))) == limit { // it has digits enough
		return 0
	}
	const sixDigits = 5e-6
	if math.Abs(math.Abs(v)/limit-1) < sixDigits {
		return math.Copysign(limit, v)
	}
	return 0
}

// readRescales reads the scale and offset of each band from GDAL_METADATA.
func (r *tiffReader) readRescales(p *page, bands int) (display Display, err error) {
	text, err := p.Bytes(tiff.GDALMetadata)
	if !bytes.Contains(text, []byte(`role="scale"`)) && !bytes.Contains(text, []byte(`role="offset"`)) {
		return display, err
	}
	if int64(bands) != p.samples { // they are about a palette's indices, or about one channel
		return display, nil
	}
	var metadata struct {
		Item []struct {
			Sample int    `xml:"sample,attr"`
			Role   string `xml:"role,attr"`
			Value  string `xml:",chardata"`
		}
	}
	usable := xml.Unmarshal(bytes.ToValidUTF8(text, nil), &metadata) == nil
	var rescales []Linear
	for _, item := range metadata.Item {
		if item.Role != "scale" && item.Role != "offset" || item.Sample < 0 || item.Sample >= bands {
			continue
		}
		if rescales == nil {
			rescales = slices.Repeat([]Linear{{Scale: 1}}, bands)
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(item.Value), 64)
		usable = usable && err == nil && math.Abs(value) <= math.MaxFloat32 && (value != 0 || item.Role == "offset")
		if item.Role == "scale" {
			rescales[item.Sample].Scale = value
		} else {
			rescales[item.Sample].Offset = value
		}
	}
	switch {
	case !usable:
		display.Unreadable = true
	case len(slices.Compact(slices.Clone(rescales))) == 1:
		display.Rescale = &rescales[0]
	default:
		display.Rescales = rescales
		r.tableBytes += len(rescales) * int(unsafe.Sizeof(Linear{}))
	}
	return display, nil
}
