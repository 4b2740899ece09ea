package container_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/raster"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

func TestDICOMWithoutItsPreambleOrMetaGroup(t *testing.T) {
	pictures, frames := series(t)
	whole := dicomOf(frames[0], fixture.Text(0x0008_0060, "CS", "OT"))
	dataSet := whole[bytes.Index(whole, []byte("\x08\x00\x60\x00")):]
	check(t, whole[132:], plan.Options{}, pictures[0].Bands, "missing_preamble")
	check(t, whole[128:], plan.Options{}, pictures[0].Bands, "missing_preamble")
	check(t, slices.Concat(whole[:132], dataSet), plan.Options{}, pictures[0].Bands, "missing_syntax")
	check(t, dataSet, plan.Options{}, pictures[0].Bands, "missing_preamble", "missing_syntax")

	for _, foreign := range [][]byte{append([]byte{8, 0}, make([]byte, 600)...), bytes.Repeat([]byte{2, 0}, 300), []byte("DICM is what this text begins with")} {
		if err := container.Sniff(foreign); fault.CodeOf(err) != fault.UnsupportedFormat {
			t.Errorf("% x... gave %v", foreign[:8], err)
		}
	}
	report := slices.Concat(whole[:len(whole)-len(dataSet)], fixture.Text(0x0008_0060, "CS", "SR"), fixture.Text(0x0040_A040, "CS", "CONTAINER"))
	refused(t, report, plan.Options{}, fault.UnsupportedFormat, "holds no image")
}

// ramp has the indices 0 to 7.
func ramp(t *testing.T) []byte {
	return encoder(t)(fixture.Paint(fixture.Spec{Width: 8, Height: 4}, func(_, x, _ int) int32 { return int32(x) }))
}

func grays(depth int, values ...int32) []raster.Band {
	return fixture.Paint(fixture.Spec{Width: 8, Height: 4, Components: 3, Depth: depth}, func(_, x, _ int) int32 { return values[x] }).Bands
}

func TestDICOMPalettesAsWritersStoreThem(t *testing.T) {
	const plain, segmented = 0x0028_1201, 0x0028_1221
	small, large := grays(8, 0, 1, 2, 3, 4, 5, 6, 200), grays(16, 0, 256, 512, 768, 1024, 1280, 1536, 51200)
	bad := []string{"bad_palette"}
	for name, c := range map[string]struct {
		bits     int
		tag      uint32
		words    []int
		want     []raster.Band
		warnings []string
	}{
		"bytes":                  {8, plain, []int{0x0100, 0x0302, 0x0504, 0xC806}, small, nil},
		"a word for each byte":   {8, plain, []int{0, 1, 2, 3, 4, 5, 6, 200}, small, nil},
		"says 8, holds 16":       {8, plain, []int{0, 256, 512, 768, 1024, 1280, 1536, 51200}, large, bad},
		"says 16, holds bytes":   {16, plain, []int{0x0100, 0x0302, 0x0504, 0xC806}, small, bad},
		"says 16, holds 8":       {16, plain, []int{0, 1, 2, 3, 4, 5, 6, 200}, small, bad},
		"too few entries":        {16, plain, []int{0, 256, 512, 768, 1024, 1280}, grays(16, 0, 256, 512, 768, 1024, 1280, 1280, 1280), bad},
		"segments":               {16, segmented, []int{0, 1, 0, 1, 6, 1536, 0, 1, 51200}, large, nil},
		"segments of bytes":      {8, segmented, []int{0x0100, 0x0100, 0x0606, 0x0100, 200}, small, nil},
		"an indirect segment":    {16, segmented, []int{0, 2, 7, 900, 1, 2, 300, 2, 2, 0, 0}, grays(16, 7, 900, 600, 300, 7, 900, 600, 300), nil},
		"segments that circle":   {16, segmented, []int{2, 1, 0, 0}, nil, []string{"color_not_converted"}},
		"a line without a start": {16, segmented, []int{1, 8, 300}, nil, []string{"color_not_converted"}},
	} {
		t.Run(name, func(t *testing.T) {
			elements := [][]byte{photometric("PALETTE COLOR")}
			for color := range uint32(3) {
				elements = append(elements, fixture.Numbers(0x0028_1101+color, "US", 8, 0, c.bits), fixture.Numbers(c.tag+color, "OW", c.words...))
			}
			check(t, dicomOf(ramp(t), elements...), plan.Options{}, c.want, c.warnings...)
		})
	}
}

func TestBrokenComponentMappingsAreRepaired(t *testing.T) {
	column := []int32{9, 8, 7, 6, 5, 4, 3, 200}
	for name, entries := range map[string]string{
		"only the first entry": "\x00\x00\x01\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00",
		"no entry":             "\x00\x00\x00\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00",
		"direct use":           "\x00\x00\x00\x00" + "\x00\x00\x00\x01" + "\x00\x00\x00\x02",
		"one column":           "\x00\x00\x01\x00" + "\x00\x00\x01\x00" + "\x00\x00\x01\x00",
		"three components":     "\x00\x00\x01\x00" + "\x00\x01\x01\x01" + "\x00\x02\x01\x02",
	} {
		t.Run(name, func(t *testing.T) {
			zeros := make([]int32, 8)
			data := fixture.Wrap(ramp(t), fixture.Colr(16), fixture.Pclr(raster.Format{Depth: 8}, zeros, column, column), fixture.Box("cmap", []byte(entries)))
			want := grays(8, column...)
			want[0] = grays(8, zeros...)[0]
			check(t, data, plan.Options{}, want, "bad_component_mapping")
		})
	}
}

func TestDICOMPaddingAndSpacing(t *testing.T) {
	signed := encoder(t)(fixture.Generate(fixture.Spec{Width: 8, Height: 4, Depth: 13, Signed: true}))
	word := func(tag uint32, vr string, v int) []byte {
		return fixture.Element(tag, vr, binary.LittleEndian.AppendUint16(nil, uint16(v)))
	}
	for i, c := range []struct {
		data []byte
		want container.Values
	}{
		{dicomOf(signed), container.Values{}},
		{dicomOf(signed, word(0x0028_0120, "SS", -2000)), container.Only("-2000")},
		{dicomOf(signed, word(0x0028_0120, "US", 63536)), container.Only("-2000")},
		{dicomOf(signed, word(0x0028_0120, "US", 6192)), container.Only("-2000")},
		{dicomOf(signed, word(0x0028_0120, "SS", -1500), word(0x0028_0121, "SS", -2000)), container.Between(-1500, -2000)},
		{dicomOf(fixture.Read(t, fixture.Checkerboard), word(0x0028_0120, "US", math.MaxUint16)), container.Only("65535")},
	} {
		if file, err := container.Open(onStorage(c.data), container.Limits{}); err != nil || file.Empty.Nodata.At(0, 0) != c.want {
			t.Errorf("file %d: got %v, %v; want %v", i, file, err, c.want)
		}
	}
	spacing := fixture.Text(0x0028_0030, "DS", "0.5", "0.25 ")
	for _, e := range [][]byte{spacing, fixture.Sequence(0x5200_9229, fixture.Sequence(0x0028_9110, spacing)), fixture.Sequence(0x5200_9230, fixture.Sequence(0x0028_9110, spacing))} {
		if got := check(t, dicomOf(signed, e), plan.Options{}, nil).info.PixelSpacing; got == nil || *got != [2]float64{0.25, 0.5} {
			t.Errorf("the spacing is %v", got)
		}
	}
}
