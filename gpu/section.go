package gpu

import (
	"image"
	"slices"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/gpu/shard"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/array"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/storage/source"
)

// section is one of a scan's, and where in its arena the samples that it reads will be.
type section struct {
	execute.Scan
	samples    []pack.Samples // by input
	arenaWords int
	units      []unit            // the subtask's
	planes     []*execute.Planes // by image; nil for one on the host
	ranges     []arrayRange
	loans      []*shard.Loan
	onHost     []hostSamples
	warnings   []fault.Warning // from decompressing those
}

// arrayRange is a range of an array that is copied from its slots to a word of the arena.
type arrayRange struct {
	array shard.Array
	bytes source.Range // whole words
	to    int
}

// placeSamples gives the subtask the units and ranges that bring its section's samples.
func (p *Pool) placeSamples(sub *subtask, tasks []backend.Task) {
	s := sub.section
	s.samples, s.planes = make([]pack.Samples, len(s.Inputs)), make([]*execute.Planes, len(tasks))
	for i := range tasks {
		selection, needed := tasks[i].Selection, s.Needs(i, s.Window.Area)
		sub.samples += scan.Area(needed.Rect) * int64(len(selection.Bands))
		switch {
		case selection.InPlace():
			s.placeArray(i, needed.Rect)
		case selection.OnHost():
			s.placeOnHost(i, needed)
		default:
			s.planes[i] = &execute.Planes{Scan: &s.Scan}
			for _, part := range selection.Cover(needed) {
				u := p.unitOf(&tasks[i], part)
				u.member.Planes = s.planes[i]
				sub.units = append(sub.units, u)
			}
		}
	}
	s.units = sub.units
}

// placePlanes needs the units' layouts, which tell whether 16 bits a sample will do. That halves the scan's traffic.
func (s *section) placePlanes(index int, p *execute.Planes) {
	bands, rect := s.Images[index].Selection.Bands, s.Needs(index, s.Window.Area).Rect
	halves := !slices.ContainsFunc(bands, func(b plan.Band) bool { return b.Depth > 16 }) &&
		!slices.ContainsFunc(s.units, func(u unit) bool { return u.member.Planes == p && !u.member.Layout.FillsHalves(rect) })
	// Rows are padded so that the wavelet's strips, which start at even columns, make aligned stores.
	p.Origin, p.Rect = s.arenaWords, rect
	p.Rect.Min.X &^= 1
	size, signed, unsigned := int64(4), array.Int32, array.Int32
	if p.Stride = (p.Rect.Dx() + 3) &^ 3; halves {
		size, signed, unsigned = 2, array.Int16, array.Uint16
		p.Stride, p.Rect.Min.X, p.Rect.Max.X = p.Stride/2|2, rect.Min.X/2, (rect.Max.X+1)/2
	}
	for i, input := range s.Inputs {
		if input.Image != index {
			continue
		}
		origin := p.Origin + (input.Band*rect.Dy()-rect.Min.Y)*p.Stride - p.Rect.Min.X
		s.samples[i] = pack.Samples{Rect: rect, Band: array.Band{Type: unsigned, Offset: 4 * int64(origin), StepX: size, StepY: 4 * int64(p.Stride)}}
		if bands[input.Band].Signed {
			s.samples[i].Type = signed
		}
	}
	s.arenaWords += (p.Stride*rect.Dy()*len(bands) + 3) &^ 3
}

// placeArray ranges the bytes of an image's inputs, once where bands are interleaved.
func (s *section) placeArray(index int, rect image.Rectangle) {
	im := &s.Images[index]
	whole := slotOf(im)
	for _, run := range s.Runs(index, rect) {
		start := whole.Data.Offset + (run.Offset-whole.Data.Offset)&^3
		e := arrayRange{array: whole, bytes: source.Range{Offset: start, Length: run.End() - start}, to: s.arenaWords}
		s.ranges, s.arenaWords = append(s.ranges, e), e.to+int(e.bytes.Length+15)/16*4
		for _, i := range run.Inputs {
			s.samples[i] = pack.Samples{Rect: rect, Band: *im.Selection.Bands[s.Inputs[i].Band].Array}
			s.samples[i].Offset += 4*int64(e.to) - start
		}
	}
}

// lay describes the section for the device, unless an earlier attempt has.
func (s *section) lay() {
	if s.Layout != nil {
		return
	}
	for i, planes := range s.planes {
		if planes != nil {
			s.placePlanes(i, planes)
		}
	}
	s.Layout = pack.LayScan(s.Scan.Scan, s.Window, s.samples, s.arenaWords)
}

// borrow makes the section's ranges resident on the session's device.
func (s *section) borrow(slots *shard.Manager, session *logical.Session) (served cache.Outcome, err error) {
	s.Copies = nil
	for _, e := range s.ranges {
		loan, err := slots.Borrow(session, e.array, e.bytes)
		if err != nil {
			return served, err
		}
		s.loans, served = append(s.loans, loan), max(served, loan.Served)
		for _, piece := range loan.Pieces {
			s.Copies = append(s.Copies, execute.Copy{From: piece.Range, To: e.to + int(piece.Offset-e.bytes.Offset)/4})
		}
	}
	return served, nil
}

func (s *section) returnLoans() {
	for _, loan := range s.loans {
		loan.Release()
	}
	s.loans = nil
	s.dropHostSamples()
}
