package analysis

import (
	"image"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/raster"
)

// Lossy coding smears a no-data value over its neighbours, so that few empty pixels match it. If a gap separates it
// from the data, everything nearer to it than to the data is empty. Only the samples can show that gap. They are taken from
// fixed places of the file, so that every region, zone and reduction leaves out the same values.

// smear is what was found of a lossy file's no-data values.
type smear struct {
	container.Values      // what counts as empty
	Apart            bool // they lie well outside the data; otherwise Values is just what the file declares
}

// smearKey holds all that a smear depends on, within one file.
type smearKey struct {
	declared container.Values
	level    *container.Level
	layers   int
}

func (c channel) smearKey() smearKey {
	return smearKey{c.declaredNodata(), c.level(), c.selection.Layers}
}

func (c channel) level() *container.Level {
	return c.operand.File.LevelOf(c.selection.Level, c.selection.Frames[0])
}

// mayBeSmeared reports whether the channel has a declared value that its samples can hold, and lossy coding can change.
func (c channel) mayBeSmeared() bool {
	declared, format := c.declaredNodata(), c.band().Format
	lowest, highest := format.Range()
	return !format.Float && declared.Low.Float64() <= highest && declared.High.Float64() >= lowest &&
		!c.operand.File.NodataIsIndex() && c.selection.Lossy()
}

func (c channel) smear() (found smear, known bool) {
	if !c.mayBeSmeared() {
		return found, false
	}
	if c.band().Depth > 16 { // too many values to count
		return smear{Values: c.declaredNodata()}, true
	}
	kept, known := c.operand.File.Empty.Smears.Load(c.smearKey())
	found, _ = kept.(smear)
	return found, known
}

// smearSample is the queries whose counts will tell a channel's smear.
type smearSample struct {
	channel
	queries []*Query
}

// planSmears lists the samples to take for the smears that are not yet known.
func (q *Query) planSmears(g *group) error {
	for _, c := range g.channels {
		planned := func(have smearSample) bool {
			return have.operand.File == c.operand.File && have.smearKey() == c.smearKey()
		}
		if _, known := c.smear(); known || !c.mayBeSmeared() || slices.ContainsFunc(q.smears, planned) {
			continue
		}
		sample := smearSample{channel: c}
		for _, place := range c.samplePlaces() {
			input := Input{ID: c.operand.ID, Source: c.operand.Source, File: c.operand.File, Options: place}
			query, err := NewQuery(&Options{Reading: Reading{Nodata: raster.NaN}, Categorical: true}, []Input{input}, false)
			if err != nil {
				return err
			}
			if err := query.PlaceZones(); err != nil {
				return err
			}
			sample.queries = append(sample.queries, query)
		}
		q.smears = append(q.smears, sample)
	}
	return nil
}

// measureSmears takes the samples, completes the query's masks, and then calls done.
func (e *Evaluation) measureSmears(samples []smearSample, done func()) {
	if len(samples) == 0 {
		e.query.applyMasks()
		done()
		return
	}
	c := samples[0].channel
	lowest, highest := c.band().Range()
	counts := &valueHistogram{first: int(lowest), counts: make([]int64, int(highest-lowest)+1)}
	e.countValues(samples[0].queries, counts, func() {
		c.operand.File.Empty.Smears.LoadOrStore(c.smearKey(), counts.smearOf(c.declaredNodata()))
		e.measureSmears(samples[1:], done)
	})
}

// samplePlaces lists a few whole frames or, of large ones, a grid of patches that reaches the corners.
func (c channel) samplePlaces() (places []plan.Options) {
	const wholePixels, across, side, mostBands = 16 << 20, 3, 384, 4
	file, declared := c.operand.File, c.declaredNodata()
	level := c.level()
	var frames, bands []int
	for frame := range level.Frames {
		if file.Empty.Nodata.At(frame, c.number-1) == declared && file.LevelOf(c.selection.Level, frame) == level {
			frames = append(frames, frame)
		}
	}
	channels := level.Channels(false).Channels
	for i := 0; i < len(channels) && len(bands) < mostBands; i++ {
		if i+1 != c.selection.Declared.Alpha && channels[i].Format == c.band().Format && file.Empty.Nodata.At(frames[0], i) == declared {
			bands = append(bands, i+1)
		}
	}
	own := c.operand.Options
	place := func(region *image.Rectangle, i, of int) plan.Options {
		frame := frames[(2*i+1)*len(frames)/(2*of)]
		return plan.Options{Region: region, Frame: &frame, Bands: bands, Level: own.Level, Layers: own.Layers, Partial: own.Partial}
	}
	if scan.Area(level.Image) <= wholePixels {
		for i := range min(len(frames), across) {
			places = append(places, place(nil, i, min(len(frames), across)))
		}
		return places
	}
	full := c.operand.size()
	stepX, stepY := level.Downsample()
	patch := image.Pt(min(int(side*stepX), full.X), min(int(side*stepY), full.Y))
	for i := range across * across {
		corner := image.Pt((full.X-patch.X)*(i%across)/(across-1), (full.Y-patch.Y)*(i/across)/(across-1))
		places = append(places, place(&image.Rectangle{Min: corner, Max: corner.Add(patch)}, i, across*across))
	}
	return places
}

// countValues adds the values that the queries select to counts, and then calls done.
func (e *Evaluation) countValues(queries []*Query, counts *valueHistogram, done func()) {
	if len(queries) == 0 {
		done()
		return
	}
	inner := queries[0].Begin(nil, e.maxBins)
	e.include(inner, func() {
		for _, p := range inner.Aggregates.populations {
			for i, v := range p.values {
				counts.counts[int(p.axis.value(v.key))-counts.first] += p.values.count(i)
			}
			counts.edgePixels += edgePixelsPerSide * math.Sqrt(float64(p.pixels))
		}
		e.countValues(queries[1:], counts, done)
	})
}

// include takes the steps of another evaluation as its own, and then calls done.
func (e *Evaluation) include(inner *Evaluation, done func()) {
	if inner.Next() == nil {
		done()
		return
	}
	e.steps = append(e.steps, step{inner.Next(), func(totals scan.Totals) error {
		if err := inner.Take(totals); err != nil {
			return err
		}
		e.include(inner, done)
		return nil
	}})
}

// The border of the empty area rings and blurs over about so many pixels, for each pixel of the image's side.
const edgePixelsPerSide = 32

// valueHistogram counts each value of an integer format.
type valueHistogram struct {
	first      int
	counts     []int64
	edgePixels float64 // the most that may lie between the empty values and the data
}

// distances counts samples by how far they lie from the declared values, on one side. Entry d has those within d.
type distances []int64

func newDistances(counts []int64) distances {
	within := make(distances, len(counts)+1)
	for i, count := range counts {
		within[i+1] = within[i] + count
	}
	return within
}

// between counts those beyond near, and within far.
func (d distances) between(near, far int) float64 {
	return float64(d[min(far, len(d)-1)] - d[min(near, len(d)-1)])
}

// smearOf finds the widest gap round the declared values, and takes its nearer half for empty.
func (h *valueHistogram) smearOf(declared container.Values) smear {
	const narrowestGap = 16
	last := len(h.counts) - 1
	low := int(max(math.Ceil(declared.Low.Float64())-float64(h.first), 0))
	high := int(min(math.Floor(declared.High.Float64())-float64(h.first), float64(last)))
	downwards := slices.Clone(h.counts[:low])
	slices.Reverse(downwards)
	below, above := newDistances(downwards), newDistances(h.counts[high+1:])
	exact := newDistances(h.counts[low:high+1]).between(0, last+1)

	for gap := max(len(below), len(above)); gap >= narrowestGap; gap -= 1 + gap/256 {
		if !h.isGap(gap, exact, below, above) {
			continue
		}
		reach := func(side distances) int {
			if side.between(gap, len(side)) == 0 { // a side without data has only noise
				return gap
			}
			return gap / 2
		}
		from, to := max(low-reach(below), 0), min(high+reach(above), last)
		declared.Low, declared.High = raster.DecimalOf(float64(h.first+from)), raster.DecimalOf(float64(h.first+to))
		return smear{Values: declared, Apart: true}
	}
	return smear{Values: declared}
}

// isGap reports whether the data begins at that distance from the declared values, and nothing nearer looks like data.
func (h *valueHistogram) isGap(gap int, exact float64, below, above distances) bool {
	both := func(near, far int) float64 { return below.between(near, far) + above.between(near, far) }
	// The middle of the gap must be far emptier than what follows it.
	if beyond := both(gap, gap+gap/2); beyond == 0 || 8*both(gap/4, gap-gap/4) > beyond {
		return false
	}
	// Noise lies close to the declared values, and on both sides of them. Close values on the data's side alone are data,
	// such as air at 24 beside padding at 0.
	dataSide, otherSide := above, below
	if below.between(gap, len(below)) > above.between(gap, len(above)) {
		dataSide, otherSide = below, above
	}
	oneSided := max(dataSide.between(gap/256, gap/16)-3*otherSide.between(gap/256, gap/16), 0)
	noise, stray := exact+both(0, gap/16)-oneSided, both(gap/16, gap)+oneSided
	return stray <= min(h.edgePixels, noise/2)
}
