package web

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
)

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

var unscaled = container.Linear{Scale: 1}

func (q imageForm) inUnits() bool { return q.info.HasUnits() && q.address.Get("rescale") != "false" }

// unitsLabel is that of the box that chooses them.
func (p picture) unitsLabel() string {
	switch {
	case p.isProduct():
		return "In physical units, such as reflectance"
	case p.info.Unit == "":
		return "In the file’s units"
	}
	return "In " + unitName(p.info.Unit)
}

func unitName(unit string) string {
	if unit == "HU" {
		return "Hounsfield units (HU)"
	}
	return unit
}

// unitsNote says what the figures are in, where there is a choice.
func (q imageForm) unitsNote() string {
	switch {
	case !q.info.HasUnits():
		return ""
	case !q.inUnits():
		return "From the stored values"
	case q.options.Has("expression"):
		return "From values in " + cmp.Or(unitName(q.units.Unit), "the file’s units")
	case !q.isProduct():
		return "In " + cmp.Or(unitName(q.units.Unit), "the file’s units")
	}
	var quantities []string
	for band := range strings.SplitSeq(q.options.Get("bands"), ",") {
		quantity := cmp.Or(productQuantities[band], "reflectance")
		if !slices.Contains(quantities, quantity) {
			quantities = append(quantities, quantity)
		}
	}
	return capital(strings.Join(quantities, "; "))
}

var productQuantities = map[string]string{"AOT": "aerosol optical thickness", "WVP": "water vapour in cm", "SCL": "scene classes"}

// rescaleOf takes a band's stored values to the file's units, unless a table does.
func (q imageForm) rescaleOf(band int) container.Linear {
	if band <= len(q.units.Rescales) {
		return q.units.Rescales[band-1]
	}
	return *cmp.Or(q.units.Rescale, &unscaled)
}

func (p picture) hasFloats() bool {
	return slices.ContainsFunc(p.info.Components, func(c container.ComponentInfo) bool { return c.Float })
}

// setNodata turns the no-data value from the units that the page shows to a stored value, which is what the API takes.
func (q *imageForm) setNodata(bands []int) error {
	text := strings.TrimSpace(q.address.Get("nodata"))
	if text == "" {
		return nil
	}
	typed, ok := raster.ParseDecimal(strings.Replace(text, "−", "-", 1))
	if !ok || typed == raster.NaN || !q.inUnits() {
		q.options.Set("nodata", cmp.Or(string(typed), text))
		return nil
	}
	var stored []raster.Decimal
	for _, band := range bands {
		stored = append(stored, q.storedValues(typed, band)...)
	}
	switch stored = slices.Compact(stored); len(stored) {
	case 0:
		return invalid("the file’s lookup table gives no pixel the value %s; check the no-data value", typed)
	case 1:
		q.options.Set("nodata", string(stored[0]))
		return nil
	}
	return invalid("several stored values, such as %s and %s, come to the no-data value %s; untick “%s” and give one of them, or use “Keep pixels where”",
		stored[0], stored[1], typed, q.unitsLabel())
}

// storedValues gives those that have a value in the file's units, which may be typed as the page has rounded it.
func (q imageForm) storedValues(typed raster.Decimal, band int) (stored []raster.Decimal) {
	want := typed.Float64()
	matches := func(v float64) bool { return math.Abs(v-want) <= 5e-6*math.Abs(want) }
	if table := q.units.Table; table != nil {
		for i, v := range table.Values {
			if matches(float64(v)) {
				stored = append(stored, raster.DecimalOf(float64(table.First+i)))
			}
		}
		return stored
	}
	l := q.rescaleOf(band)
	if l == unscaled {
		return []raster.Decimal{typed}
	}
	exact := (want - l.Offset) / l.Scale
	if whole := math.Round(exact); !q.hasFloats() && (math.Abs(exact-whole) < 1e-6 || matches(whole*l.Scale+l.Offset)) {
		exact = whole
	}
	return []raster.Decimal{raster.DecimalOf(exact)}
}

// declaredNodata is the file's own, in the units that the page shows.
func (q imageForm) declaredNodata() string {
	v, l := q.info.Nodata.Float64(), q.rescaleOf(q.shown[0].Number)
	switch {
	case math.IsNaN(v) || !q.inUnits():
		return string(q.info.Nodata)
	case q.units.Table != nil:
		return strconv.FormatFloat(float64(q.units.Table.At(v)), 'g', -1, 32)
	}
	return strconv.FormatFloat(v*l.Scale+l.Offset, 'g', 10, 64)
}
