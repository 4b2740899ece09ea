package gpu

import (
	"image"

	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/gpu/shard"
	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/scan"
	"github.com/subband-dev/subband/internal/storage/source"
)

// section is one of a scan's, and where in its arena the samples that it reads will be: first those of
// arrays and those that the host decompresses, then those of coded images.
type section struct {
	execute.Scan
	samples    []pack.Samples // by input
	ranges     []arrayRange
	arrayWords int
	loans      []*shard.Loan // of the ranges
	onHost     []hostSamples
	warnings   []fault.Warning // from decompressing those
	planes     []*planes
	decoded    []*decoded // those of onHost and planes
}

// arrayRange is a range of an array that is copied from its slots to a word of the arena.
type arrayRange struct {
	array shard.Array
	bytes source.Range // whole words
	to    int
}

// placeSamples gives the subtask the units and ranges that bring its section's samples.
func (sub *subtask) placeSamples(tasks []backend.Task) {
	s := sub.section
	s.samples = make([]pack.Samples, len(s.Inputs))
	for i := range tasks {
		selection, needed := tasks[i].Selection, s.Needs(i, s.Section.Area)
		sub.samples += scan.Area(needed.Rect) * int64(len(selection.Bands))
		switch {
		case selection.InPlace():
			s.placeArray(i, needed.Rect)
		case selection.OnHost():
			s.placeOnHost(i, needed)
		default:
			own := &planes{Planes: execute.Planes{Scan: &s.Scan}, decoded: decoded{image: i, needed: needed}}
			for _, part := range selection.Cover(needed) {
				u := unitOf(&tasks[i], part)
				u.member.Planes = &own.Planes
				own.units = append(own.units, u)
			}
			s.planes, s.decoded = append(s.planes, own), append(s.decoded, &own.decoded)
			sub.units = append(sub.units, own.units...)
		}
	}
}

// placeArray lists the bytes of an image's inputs, once where bands are interleaved.
func (s *section) placeArray(index int, rect image.Rectangle) {
	im := &s.Images[index]
	whole := slotOf(im)
	for _, run := range s.Runs(index, rect) {
		start := whole.Data.Offset + (run.Offset-whole.Data.Offset)&^3
		r := arrayRange{array: whole, bytes: source.Range{Offset: start, Length: run.End() - start}, to: s.arrayWords}
		s.ranges, s.arrayWords = append(s.ranges, r), r.to+int(r.bytes.Length+15)/16*4
		for _, i := range run.Inputs {
			s.samples[i] = pack.Samples{Rect: rect, Band: *im.Selection.Bands[s.Inputs[i].Band].Array}
			s.samples[i].Offset += 4*int64(r.to) - start
		}
	}
}

// lay describes the section for the device, once the units that it has to decode are prepared.
func (s *section) lay(units []unit) {
	words := s.arrayWords
	for _, p := range s.planes {
		s.placePlanes(p, words, units)
		words += p.words
	}
	s.Layout = pack.LayScan(s.Scan.Scan, s.Section, s.samples, words)
}

// borrow makes the section's ranges resident on the session's device, and lists its copies.
func (s *section) borrow(slots *shard.Manager, session *logical.Session) (served cache.Outcome, err error) {
	s.Copies = nil
	for _, r := range s.ranges {
		if r.array.Source == nil { // the host's samples, which were kept
			continue
		}
		loan, err := slots.Borrow(session, r.array, r.bytes)
		if err != nil {
			return served, err
		}
		s.loans, served = append(s.loans, loan), max(served, loan.Served)
		s.Copies = appendCopies(s.Copies, loan, r.bytes.Offset, r.to)
	}
	s.copyKept(slots, session)
	return served, nil
}

// appendCopies pairs a loan that starts at that byte of its array with the arena from that word on.
func appendCopies(copies []execute.Copy, loan *shard.Loan, start int64, word int) []execute.Copy {
	for _, piece := range loan.Pieces {
		copies = append(copies, execute.Copy{Heap: piece.Range, Arena: word + int(piece.Offset-start)/4})
	}
	return copies
}

func (s *section) returnLoans() {
	for _, loan := range s.loans {
		loan.Release()
	}
	s.loans = nil
	s.dropHostSamples()
	s.returnKept()
}
