package execute

import (
	"cmp"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/devicetest"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

var (
	mutatedBlocks = flag.Int("mutated-blocks", 1000, "how many blocks TestMutatedBlocks sends through the shaders")
	mutationSeed  = flag.Uint64("mutation-seed", 1, "the seed of TestMutatedBlocks")
)

// codedBlock keeps within what the parser proves of a block.Coding, and within nothing else.
type codedBlock struct {
	block.Coding
	segments [][]byte
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func blocksOf(t *testing.T, name string) (blocks []codedBlock) {
	data := fixture.Read(t, name)
	src := source.FromBytes(data)
	file, err := container.Open(src, container.Limits{})
	must(t, err)
	selection, err := plan.Select(file, plan.Options{})
	must(t, err)
	for _, part := range selection.Parts(1 << 30) {
		unit, err := selection.Plan(src, part)
		must(t, err)
		for _, b := range unit.Blocks {
			var coded []byte
			for _, r := range unit.Ranges[b.Ranges.First:][:b.Ranges.Count] {
				coded = append(coded, data[r.Offset:r.End()]...)
			}
			blocks = append(blocks, codedBlock{b.Coding, [][]byte{coded}})
		}
	}
	return blocks
}

type mutator struct{ *rand.Rand }

func (m mutator) oneIn(n int) bool { return m.IntN(n) == 0 }

// noise is rich, at times, in the values that bit stuffing treats specially.
func (m mutator) noise(n int) []byte {
	data, special := make([]byte, n), m.IntN(5)
	for i := range data {
		if data[i] = byte(m.Uint32()); m.IntN(4) < special {
			data[i] = []byte{0xFF, 0xFF, 0x7F, 0x8F, 0x90, 0}[m.IntN(6)]
		}
	}
	return data
}

func (m mutator) damage(original []byte) []byte {
	data := slices.Clone(original)
	for range m.IntN(3) {
		at := m.IntN(len(data) + 1)
		switch m.IntN(6) {
		case 0:
			data = slices.Insert(data, at, m.noise(m.IntN(40))...)
		case 1:
			data = slices.Delete(data, at, at+m.IntN(len(data)-at+1))
		case 2:
			data = slices.Insert(data, 0, m.noise(m.IntN(1<<m.IntN(15)))...)
		default:
			copy(data[at:], m.noise(1+m.IntN(3)))
		}
	}
	return data
}

func (m mutator) mutate(original codedBlock) codedBlock {
	b, data := codedBlock{Coding: original.Coding}, m.damage(original.segments[0])
	if m.oneIn(3) {
		nominal := 4 << m.IntN(9)
		b.Width, b.Height = uint16(nominal-m.IntN(nominal)*m.IntN(2)), uint16(4096/nominal-m.IntN(4096/nominal)*m.IntN(2))
	}
	b.Orientation, b.Style = block.Orientation(m.IntN(4)), block.Style(m.IntN(64))
	if b.Coder == block.HT {
		m.recodeHT(&b, data)
	} else {
		m.recodeClassic(&b, data)
	}
	if m.oneIn(4) {
		b.ROIShift = uint8(m.IntN(int(b.Planes)))
	}
	return b
}

func (m mutator) recodeHT(b *codedBlock, cleanup []byte) {
	b.Style &= block.Causal
	b.Passes = uint8(1 + m.IntN(3))
	if m.oneIn(2) {
		b.Skipped = uint8(m.IntN(block.MaxBits + 1 - int(min(b.Passes, 2))))
	}
	least := int(b.Skipped + min(b.Passes, 2))
	b.Planes = uint8(least + m.IntN(block.MaxBits-least+1))
	b.segments = [][]byte{append(m.noise(max(2-len(cleanup), 0)), cleanup...)}
	if b.Passes > 1 {
		b.segments = append(b.segments, m.noise(1+m.IntN(2046)>>m.IntN(8)))
	}
}

func (m mutator) recodeClassic(b *codedBlock, data []byte) {
	if !m.oneIn(8) { // hardly any mutated block gets these right
		b.Style &^= block.SegmentationSymbols
	}
	if m.oneIn(2) {
		b.Passes = uint8(1 + m.IntN(3*block.MaxBits-2)>>m.IntN(4))
	}
	touched := 1 + (int(b.Passes)+1)/3
	b.Planes = uint8(touched + m.IntN(block.MaxBits-touched+1))
	b.Skipped = uint8(m.IntN(int(b.Planes) - touched + 1))
	for pass := 0; pass < int(b.Passes); {
		pass += block.SegmentPasses(b.Style, pass)
		length := len(data)
		if pass < int(b.Passes) {
			length = m.IntN(length/2 + 1)
		}
		b.segments, data = append(b.segments, data[:length]), data[length:]
	}
}

// unitAround is a unit of the one block, with margins on all sides.
func (m mutator) unitAround(b codedBlock) *plan.Unit {
	stride := int(b.Width) + m.IntN(4)
	offset := 2*stride + m.IntN(4)
	unit := &plan.Unit{CoefficientWords: offset + (int(b.Height)+4)*stride}
	unit.InnerWords, unit.Words = unit.CoefficientWords, unit.CoefficientWords
	placed := plan.Block{Coding: b.Coding, Offset: uint32(offset), Stride: uint32(stride), Segments: plan.Span{Count: uint32(len(b.segments))}}
	for _, segment := range b.segments {
		unit.Segments = append(unit.Segments, uint32(len(segment)))
		placed.Bytes += uint32(len(segment))
	}
	if placed.Bytes > 0 {
		unit.Ranges, placed.Ranges.Count = []source.Range{{Length: int64(placed.Bytes)}}, 1
	}
	unit.Blocks = []plan.Block{placed}
	return unit
}

// Each block is a member, so the margins of the next one guard its scratch too.
func TestMutatedBlocks(t *testing.T) {
	if testing.Short() {
		t.Skip("not a short test")
	}
	const batchBlocks = 500
	var originals [2][]codedBlock
	for _, name := range []string{fixture.HTLossless, fixture.HTLossy, fixture.HTTiled, fixture.Checkerboard, fixture.ClassicLossless, fixture.ClassicLayers} {
		blocks := blocksOf(t, name)
		originals[blocks[0].Coder] = append(originals[blocks[0].Coder], blocks...)
	}
	d, m := devicetest.Open(t, device.Faults{}), mutator{rand.New(rand.NewPCG(9, *mutationSeed))}
	w, verdicts := NewWorkspace(d, mem.Divide(256<<20, d.MaxBinding())), map[string]int{}
	for done := 0; done < *mutatedBlocks && !t.Failed(); done += batchBlocks {
		blocks := make([]codedBlock, batchBlocks)
		for i := range blocks {
			pool := originals[block.HT]
			if m.oneIn(4) {
				pool = originals[block.Classic]
			}
			blocks[i] = m.mutate(pool[m.IntN(len(pool))])
		}
		for i, status := range m.check(t, w, blocks) {
			verdicts[fmt.Sprintf("coder %d: %v", blocks[i].Coder, status)]++
		}
	}
	if t.Log(verdicts); len(verdicts) != 6 {
		t.Error("want all four verdicts on HT blocks, and both on classic ones")
	}
}

func TestAMagnitudeBeyondMaxBitsIsDamageOnBothBackends(t *testing.T) {
	// The cleanup passes of one sample, with the magnitudes 2^30 and 2^29.
	tooLarge30 := []byte{0xFE, 0xFF, 0x7F, 0x7F, 0, 0x0C, 0x87, 0x75, 0}
	tooLarge29 := []byte{0xFE, 0xFF, 0x7F, 0x3F, 0, 0x0C, 0x07, 0x75, 0}
	var blocks []codedBlock
	for passes := uint8(1); passes <= 3; passes++ {
		for _, step := range []float32{0, 0.5} {
			b := codedBlock{block.Coding{Width: 1, Height: 1, Step: step, Passes: passes, Planes: block.MaxBits}, [][]byte{tooLarge30}}
			if b.Skipped = block.MaxBits - min(passes, 2); passes > 1 {
				b.segments = [][]byte{tooLarge29, {1}}
			}
			blocks = append(blocks, b)
		}
	}
	d, m := devicetest.Open(t, device.Faults{}), mutator{rand.New(rand.NewPCG(9, 0))}
	for i, status := range m.check(t, NewWorkspace(d, mem.Divide(16<<20, d.MaxBinding())), blocks) {
		if status != block.BadExponent {
			t.Errorf("%+v: %v", blocks[i].Coding, status)
		}
	}
}

// check requires the device to do with each block what the CPU does, and returns their statuses.
func (m mutator) check(t *testing.T, w *Workspace, blocks []codedBlock) (statuses []block.Status) {
	var units []*plan.Unit
	for _, b := range blocks {
		units = append(units, m.unitAround(b))
	}
	members, before, after := m.run(t, w, blocks, units)
	for i, member := range members {
		status, err := compare(blocks[i], units[i], member, before[member.arena:], after[member.arena:])
		if err != nil {
			t.Errorf("%+v with segments %v: %v", blocks[i].Coding, units[i].Segments, err)
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// run decodes the blocks in one batch, among stale bytes in the heap and in the arena.
func (m mutator) run(t *testing.T, w *Workspace, blocks []codedBlock, units []*plan.Unit) (members []*Member, before, after []int32) {
	limits := pack.Limits{Blocks: 1 + m.IntN(len(blocks)), PayloadBytes: 1 << 30, DescriptorBytes: 1 << 30}
	var content []byte
	var size Size
	for i, b := range blocks {
		layout, laid, err := pack.Lay(units[i], nil, limits)
		must(t, err)
		own := m.noise(int(mem.Align(layout.Bytes)))
		copy(own, laid.Descriptors)
		must(t, source.FromBytes(slices.Concat(b.segments...)).Gather(own, laid.Copies))
		member := &Member{Layout: layout, At: device.Range{Offset: int64(len(content)), Size: int64(len(own))}}
		members, content, size = append(members, member), append(content, own...), size.Plus(member.Measure())
	}
	slab, err := w.device.NewBuffer(device.Storage, int64(len(content)))
	must(t, err)
	defer slab.Close()
	for _, member := range members {
		member.At.Buffer = slab
	}
	stale := make([]byte, size.Arena)
	for at := 0; at < len(stale); at += 8 {
		binary.LittleEndian.PutUint64(stale[at:], m.Uint64())
	}
	arena, err := w.arena.Get(size.Arena)
	must(t, err)
	for buffer, data := range map[*device.Buffer][]byte{slab: content, arena: stale} {
		must(t, w.Upload(int64(len(data)), func(to []byte, staging device.Range, copies *device.Commands) {
			copies.Copy(buffer.Whole(), staging.Slice(0, int64(copy(to, data))))
		}))
	}
	must(t, w.Run(Batch{Members: members}, limits))
	must(t, w.Download(arena.Whole().Slice(0, size.Arena), func(data []byte) error {
		after = slices.Clone(pack.View[int32](data))
		return nil
	}))
	return members, pack.View[int32](stale), after
}

var hostDecoder block.Decoder

// compare sets the device's verdict and plane beside the CPU's. It overwrites want, the plane as it was before.
func compare(b codedBlock, unit *plan.Unit, member *Member, want, got []int32) (block.Status, error) {
	offset, stride := int(unit.Blocks[0].Offset), int(unit.Blocks[0].Stride)
	status := hostDecoder.Decode(&b.Coding, slices.Concat(b.segments...), unit.Segments, want[offset:], stride)
	if status != block.OK {
		for y := range int(b.Height) { // a failed block's own part is undefined
			copy(want[offset+y*stride:][:b.Width], got[offset+y*stride:])
		}
	}
	if verdict := cmp.Or(member.Failure, &BlockFailure{Status: block.OK}); *verdict != (BlockFailure{0, status}) {
		return status, fmt.Errorf("the verdict is %q, and the CPU's %q", verdict.Error(), status)
	}
	for at := range unit.CoefficientWords {
		if got[at] != want[at] {
			return status, fmt.Errorf("%d words from its first, in rows of %d, is %#x, want %#x", at-offset, stride, got[at], want[at])
		}
	}
	return status, nil
}
