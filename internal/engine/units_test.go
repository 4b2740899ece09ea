package engine_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func slopeOf(slope, intercept float64) []byte {
	return slices.Concat(fixture.Text(0x0028_1052, "DS", fmt.Sprint(intercept)), fixture.Text(0x0028_1053, "DS", fmt.Sprint(slope)))
}

func doubles(tag uint32, values ...float64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return fixture.Element(tag, "FD", data)
}

// mappingOf is an item of a Real World Value Mapping.
func mappingOf(first, last int, unit string, how ...[]byte) []byte {
	return slices.Concat(fixture.Sequence(0x0040_08EA, fixture.Text(0x0008_0100, "SH", unit)),
		fixture.Numbers(0x0040_9211, "US", last), fixture.Numbers(0x0040_9216, "US", first), slices.Concat(how...))
}

func lineOf(slope, intercept float64) []byte {
	return slices.Concat(doubles(0x0040_9224, intercept), doubles(0x0040_9225, slope))
}

// unitsCase is a way in which a file gives units to its three frames, whose values are from -100 to 300.
type unitsCase struct {
	elements [][]byte
	unit     string
	value    func(frame int, stored float64) float64
}

func unitsCases() map[string]unitsCase {
	const mapping = 0x0040_9096
	// The table is not monotonic, and ends before the values do.
	entry := func(v float64) float64 { return math.Abs(min(max(v, -50), 149)-20) * 300 }
	var entries []int
	for v := -50.0; v < 150; v++ {
		entries = append(entries, int(entry(v)))
	}
	table := fixture.Sequence(0x0028_3000, slices.Concat(
		fixture.Numbers(0x0028_3002, "US", 200, -50, 16), fixture.Text(0x0028_3004, "LO", "OD"), fixture.Numbers(0x0028_3006, "OW", entries...)))
	line := fixture.Sequence(mapping, mappingOf(-50, 200, "mm2/s", lineOf(0.1, -10)), mappingOf(0, 100, "um2/s", lineOf(7, 7)))
	mapped := func(_ int, v float64) float64 {
		if v < -50 || v > 200 {
			return math.NaN()
		}
		return float64(v*0.1) - 10
	}
	slopes := []float64{0.37, 0.37, -2.5}
	var groups, mappings [][]byte
	for _, slope := range slopes {
		groups = append(groups, fixture.Sequence(0x0028_9145, slopeOf(slope, 3)))
		mappings = append(mappings, fixture.Sequence(mapping, mappingOf(-100, 300, "Bq/ml", lineOf(slope, 3))))
	}
	byFrame := func(frame int, v float64) float64 { return float64(v*slopes[frame]) + 3 }
	return map[string]unitsCase{
		"a CT":                      {[][]byte{fixture.Text(0x0008_0060, "CS", "CT"), slopeOf(2, -1024), line}, "HU", func(_ int, v float64) float64 { return 2*v - 1024 }},
		"a Modality LUT":            {[][]byte{table, line}, "OD", func(_ int, v float64) float64 { return entry(v) }},
		"a mapping":                 {[][]byte{line}, "mm2/s", mapped},
		"a mapping and idle slope":  {[][]byte{line, slopeOf(1, 0), fixture.Text(0x0028_1054, "LO", "US")}, "mm2/s", mapped},
		"a slope for each frame":    {[][]byte{fixture.Sequence(0x5200_9230, groups...)}, "", byFrame},
		"a mapping for each frame":  {[][]byte{fixture.Sequence(0x5200_9230, mappings...)}, "Bq/ml", byFrame},
		"a mapping in three pieces": {[][]byte{fixture.Sequence(mapping, mappingOf(0, 99, "ms", lineOf(0.5, 0)), mappingOf(200, 300, "ms", lineOf(2, 0)), mappingOf(100, 101, "ms", doubles(0x0040_9212, 7, -7)))}, "ms", pieces},
	}
}

func pieces(_ int, v float64) float64 {
	switch {
	case v >= 0 && v < 100:
		return v / 2
	case v == 100 || v == 101:
		return 7 - 14*(v-100)
	case v >= 200:
		return 2 * v
	}
	return math.NaN()
}

func TestUnitsOfDICOM(t *testing.T) {
	const width, height, padding = 40, 12, -100
	stored := func(frame, x, y int) int32 { return int32((x*x+31*y+57*frame)%401 - 100) }
	var frames [][]byte
	for frame := range 3 {
		spec := fixture.Spec{Width: width, Height: height, Depth: 12, Signed: true}
		frames = append(frames, fixture.OpenJPEG(t, fixture.Paint(spec, func(_, x, y int) int32 { return stored(frame, x, y) }), "-n", "2"))
	}
	for name, c := range unitsCases() {
		in := inputOf(fixture.DICOM{Frames: frames, Elements: append(c.elements, fixture.Numbers(0x0028_0120, "US", padding))}.Bytes())
		values := func(right int, keep func(v float64) bool) (all []float64) {
			for i := range 3 * height * right {
				frame, raw := i/(height*right), float64(stored(i/(height*right), i%right, i/right%height))
				v := c.value(frame, raw)
				if raw == padding || keep != nil && !keep(v) {
					v = math.NaN()
				}
				all = append(all, v)
			}
			return all
		}
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(a asker) {
				const spread = `"percentiles":[2,50,98],"bins":7`
				for options, want := range map[string][]float64{
					`"ddof":1`:                         values(width, nil),
					spread:                             values(width, nil),
					`"categorical":true`:               values(width, nil),
					spread + `,"zones":[[0,0,9,99]]`:   values(9, nil),
					spread + `,"grid":[2,2]`:           values(width, nil), // too many zones to count each value
					spread + `,"mask":"b1 > 11.03125"`: values(width, func(v float64) bool { return v > 11.03125 }),
				} {
					request := engine.Request{Input: in, Analysis: questionOf(a, `{"rescale":true,`+options+`}`)}
					r := a.run(request)
					got := r.Aggregates.Statistics()
					if err := checkBand(got.Bands[0], want, request.Analysis, 1e-9); err != nil || got.Applied.Unit != c.unit || len(r.Warnings) > 0 {
						a.Errorf("%s: %v; the unit is %q, with the warnings %v", options, err, got.Applied.Unit, r.Warnings)
					}
				}
				request := engine.Request{Input: in, Analysis: questionOf(a, `{"rescale":true,`+spread+`}`)}
				pooled, _ := a.pooled([]engine.Request{request, request}, false)
				if err := checkBand(pooled[0], slices.Repeat(values(width, nil), 2), request.Analysis, 1e-9); err != nil {
					a.Errorf("pooled: %v", err)
				}

				got, want := a.statistics(in, `{"rescale":true,"expression":"b1*2"}`).Bands[0], a.statistics(in, `{"rescale":true}`).Bands[0]
				if got.Count != want.Count || !near(got.Mean.Float64(), 2*want.Mean.Float64(), 1e-3) {
					a.Errorf("twice the band is %s, and the band %s", asJSON(got), asJSON(want))
				}

				pixels := a.run(engine.Request{Input: in, Options: plan.Options{Frame: new(2)}, Pixels: true, Analysis: questionOf(a, `{"rescale":true}`)}).Pixels
				row := make([]float64, width)
				pixels.Bands[0].Values(0, 3, row)
				for x, v := range row {
					if want := c.value(2, float64(stored(2, x, 3))); !near(v, want, 1e-4) {
						a.Errorf("pixel %d is %v, want %v", x, v, want)
					}
				}
			})
		})
	}
}

func TestUnitsThatMakeNoSenseAreRefused(t *testing.T) {
	in := inputOf(fixture.DICOM{Frames: [][]byte{fixture.Read(t, fixture.Checkerboard)}, Elements: [][]byte{slopeOf(0, 5)}}.Bytes())
	if r := onCPU(t).runAll(engine.Request{Input: in, Analysis: questionOf(t, `{"rescale":true}`)})[0]; fault.CodeOf(r.Err) != fault.InvalidRequest {
		t.Errorf("got %v", r.Err)
	}
}
