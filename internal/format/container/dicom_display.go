package container

import (
	"cmp"
	"math"
	"math/bits"
	"regexp"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
)

// displayReader turns the attributes of frames into their units and windows.
type displayReader struct {
	*elementReader
	*attributes
	format raster.Format // of the stored values

	// Tables that frames share are read once.
	modalityLUTs map[*lutElements]Units
	voiLUTs      map[*lutElements]raster.Shading
	mappings     map[*valueMapping]Units
	entries      int
}

// maxTableEntries bounds the tables of all frames together.
const maxTableEntries = 1 << 24

// describeFrames keeps each frame's units and window.
func (f *File) describeFrames(r *elementReader, a *attributes, format raster.Format) (err error) {
	frames := a.perFrame
	if len(frames) < f.Levels[0].Frames {
		frames = []frameAttributes{{}}
	}
	d := displayReader{elementReader: r, attributes: a, format: format,
		modalityLUTs: map[*lutElements]Units{}, voiLUTs: map[*lutElements]raster.Shading{}, mappings: map[*valueMapping]Units{}}
	f.displays = make([]Display, len(frames))
	for i := range frames {
		frame, usable := frames[i].over(&a.shared), false
		if f.displays[i], usable, err = d.display(&frame); err != nil {
			return err
		}
		if d.entries > maxTableEntries {
			return fault.New(fault.TooLarge, "the frames' lookup tables have more than the limit of %d entries in all; split the file", maxTableEntries)
		}
		if !usable {
			f.displays = []Display{{Units: Units{Unreadable: true}}}
			f.warn(fault.Warning{Code: "rescale_ignored", Detail: "the file's rescale or lookup table makes no sense, so neither its units nor its window is known"})
			break
		}
	}
	f.tableBytes = 4 * d.entries
	return nil
}

// display applies exactly one of the Modality LUT, the slope and the Real World Value Mapping.
func (d *displayReader) display(frame *frameAttributes) (display Display, usable bool, err error) {
	if display.Units, usable, err = d.modalityUnits(frame); err != nil || !usable {
		return display, false, err
	}
	if display.Shading, err = d.shading(frame, &display.Units); err != nil {
		return display, false, err
	}
	// Enhanced images must have a slope even if it says nothing.
	idle := display.Table == nil && (display.Rescale == nil || *display.Rescale == Linear{Scale: 1} && display.Unit == "")
	if !idle || frame.mappings == nil {
		return display, true, nil
	}
	mapped, usable, err := d.mappedUnits(frame.mappings)
	if usable {
		display.Units, display.ShadesStored = mapped, true
	}
	return display, usable || display.Rescale != nil, err
}

// modalityUnits follows PS3.3 C.11.1.
func (d *displayReader) modalityUnits(frame *frameAttributes) (u Units, usable bool, err error) {
	if frame.modalityLUT != nil && frame.modalityLUT.descriptor.present() {
		return d.modalityTable(frame.modalityLUT)
	}
	if !frame.slope.present && !frame.intercept.present {
		return u, true, nil
	}
	u.Rescale = &Linear{Scale: cmp.Or(frame.slope, optional{value: 1}).value, Offset: frame.intercept.value}
	switch {
	case d.modality == "PT":
		u.Unit = cmp.Or(unitName(d.petUnits), unitName(frame.rescaleType))
	case d.modality == "CT" && frame.rescaleType == "": // PS3.3 C.8.2.1
		u.Unit = "HU"
	default:
		u.Unit = unitName(frame.rescaleType)
	}
	return u, u.Rescale.usable(), nil
}

func (d *displayReader) modalityTable(elements *lutElements) (u Units, usable bool, err error) {
	if known, ok := d.modalityLUTs[elements]; ok {
		return known, true, nil
	}
	t, err := elements.read(d.elementReader, d.format.Signed)
	if t == nil || t.short {
		return u, false, err
	}
	name, err := d.text(elements.unit)
	u = Units{Table: &raster.LUT{First: t.first, Values: t.floats(1)}, Unit: unitName(name)}
	d.modalityLUTs[elements], d.entries = u, d.entries+len(t.entries)
	return u, true, err
}

// unitSpelling admits DICOM's defined terms and UCUM's codes, and no free text.
var unitSpelling = regexp.MustCompile(`^[\w/.*%\[\]{}():+-]{1,32}$`)

func unitName(text string) string {
	const unspecified = "US"
	if text == unspecified || !unitSpelling.MatchString(text) {
		return ""
	}
	return text
}

// shading takes the VOI LUT, or else the first window (PS3.3 C.11.2).
func (d *displayReader) shading(frame *frameAttributes, units *Units) (raster.Shading, error) {
	if frame.voiLUT != nil {
		if s, err := d.voiTable(frame.voiLUT, units); s.Window != nil || err != nil {
			return s, err
		}
	}
	centre, width := frame.centre.value, frame.width.value
	around := func(reach float64) *[2]float64 { return &[2]float64{centre - reach, centre + reach} }
	switch {
	case !frame.centre.present || !(width > 0) || math.IsNaN(centre) || math.IsInf(math.Abs(centre)+sigmoidReach*width, 0):
	case frame.windowFunction == "SIGMOID":
		return raster.Shading{Window: around(sigmoidReach * width), Curve: sigmoid}, nil
	case frame.windowFunction == "LINEAR_EXACT":
		return raster.Shading{Window: around(width / 2)}, nil
	case width > 1:
		low := centre - width/2
		return raster.Shading{Window: &[2]float64{low, low + width - 1}}, nil
	}
	return raster.Shading{}, nil
}

// sigmoidReach is how many widths from its centre the sigmoid takes to come within half a shade of its ends.
const sigmoidReach = 2

var sigmoid = func() []float32 {
	curve := make([]float32, 257)
	for i := range curve {
		curve[i] = float32(1 / (1 + math.Exp(-4*sigmoidReach*float64(i-128)/128)))
	}
	return curve
}()

func (d *displayReader) voiTable(elements *lutElements, units *Units) (s raster.Shading, err error) {
	if known, ok := d.voiLUTs[elements]; ok {
		return known, nil
	}
	// The first input has a sign if the modality's values may be negative (PS3.3 C.11.2.1.1).
	signed := units.Table == nil && d.format.Signed
	if r := units.Rescale; r != nil {
		low, high := d.format.Range()
		signed = min(low*r.Scale, high*r.Scale)+r.Offset < 0
	}
	t, err := elements.read(d.elementReader, signed || string(elements.descriptor.vr[:]) == "SS")
	if t != nil && len(t.entries) > 1 {
		// Some writers declare too few bits, and others 16 for a table that uses 12 or fewer.
		depth := bits.Len(uint(t.highest()))
		if depth < t.bits && (t.bits < 16 || depth > 12) {
			depth = t.bits
		}
		s = raster.Shading{Window: &[2]float64{float64(t.first), float64(t.first + len(t.entries) - 1)}, Curve: t.floats(float32(int(1)<<max(depth, 1) - 1))}
	}
	d.voiLUTs[elements], d.entries = s, d.entries+len(s.Curve)
	return s, err
}

// valueMapping is an item of a Real World Value Mapping (PS3.3 C.7.6.16.2.11).
type valueMapping struct {
	first, last      optional // words without their sign, unless isFloat
	isFloat          bool
	slope, intercept optional
	table            element
	unit             string
}

func (m *valueMapping) scope(r *elementReader) *scope {
	const unitsTag, codeValueTag = 0x0040_08EA, 0x0008_0100
	unit := &scope{take: func(e element) (err error) {
		if e.tag == codeValueTag {
			m.unit, err = r.text(e)
		}
		return err
	}}
	return &scope{take: func(e element) error { return m.take(r, e) }, enter: func(uint32) *scope { return unit }, sequences: []uint32{unitsTag}}
}

func (m *valueMapping) take(r *elementReader, e element) (err error) {
	switch {
	case e.tag == 0x0040_9211:
		m.last, err = r.word(e)
	case e.tag == 0x0040_9212:
		m.table = e
	case e.tag == 0x0040_9213:
		m.last, err = r.float(e)
	case e.tag == 0x0040_9214:
		m.isFloat = true
		m.first, err = r.float(e)
	case e.tag == 0x0040_9216 && !m.isFloat:
		m.first, err = r.word(e)
	case e.tag == 0x0040_9224:
		m.intercept, err = r.float(e)
	case e.tag == 0x0040_9225:
		m.slope, err = r.float(e)
	}
	return err
}

// span gives the stored values that the item maps: all of them, unless it says otherwise.
func (m *valueMapping) span(format raster.Format) (low, high float64) {
	low, high = m.first.value, m.last.value
	if format.Signed && !m.isFloat && low > high { // A range that passes zero tells that the words have a sign.
		low = float64(int16(uint16(low)))
	} else if format.Signed && !m.isFloat && low > math.MaxInt16 {
		low, high = float64(int16(uint16(low))), float64(int16(uint16(high)))
	}
	if !m.first.present || !m.last.present || !(low < high || low == high && m.table.present()) || format.Float && !m.isFloat {
		return math.Inf(-1), math.Inf(1)
	}
	return low, high
}

func (m *valueMapping) linear() Linear {
	return Linear{Scale: m.slope.value, Offset: m.intercept.value}
}

// mappedUnits takes the first item, and those in its unit that map other stored values. The rest are alternatives.
func (d *displayReader) mappedUnits(items []*valueMapping) (u Units, usable bool, err error) {
	if known, ok := d.mappings[items[0]]; ok {
		return known, true, nil
	}
	var pieces []*valueMapping
	low, high := items[0].span(d.format)
	for _, m := range items {
		from, to := m.span(d.format)
		overlaps := func(other *valueMapping) bool {
			a, b := other.span(d.format)
			return from <= b && a <= to
		}
		if m.unit == items[0].unit && !slices.ContainsFunc(pieces, overlaps) {
			pieces, low, high = append(pieces, m), min(low, from), max(high, to)
		}
	}
	if len(pieces) == 1 && !items[0].table.present() {
		u.Rescale = new(items[0].linear())
		usable = u.Rescale.usable()
	} else if !d.format.Float && high-low < 1<<16 && low == math.Trunc(low) && math.Abs(low) <= 1<<16 {
		u.Table, err = d.tabulate(pieces, int(low), int(high))
		usable = u.Table != nil
	}
	if lowest, highest := d.format.Range(); low > lowest || high < highest || d.format.Float && !math.IsInf(high-low, 0) {
		u.Mapped = &[2]float64{low, high}
	}
	u.Unit = unitName(items[0].unit)
	if usable {
		d.mappings[items[0]] = u
	}
	return u, usable, err
}

// tabulate returns nil if a piece makes no sense.
func (d *displayReader) tabulate(pieces []*valueMapping, low, high int) (*raster.LUT, error) {
	t := &raster.LUT{First: low, Values: slices.Repeat([]float32{float32(math.NaN())}, high-low+1)}
	d.entries += len(t.Values)
	for _, m := range pieces {
		from, to := m.span(d.format)
		first := int(math.Ceil(from))
		values, line := t.Values[first-low:max(int(math.Floor(to))+1, first)-low], m.linear()
		data, err := d.content(m.table)
		if err != nil || data == nil && !m.slope.present || data != nil && len(data) < 8*len(values) {
			return nil, err
		}
		for i := range values {
			if data != nil {
				values[i] = float32(math.Float64frombits(m.table.order().Uint64(data[8*i:])))
			} else {
				values[i] = float32(float64(first+i)*line.Scale + line.Offset)
			}
		}
	}
	return t, nil
}
