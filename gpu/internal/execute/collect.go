package execute

import (
	"cmp"
	"fmt"

	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/moments"
)

// collect hands a batch's download to its members.
func collect(s *schedule, download []uint32) error {
	if int(download[0]) != s.workgroups {
		return fmt.Errorf("%d of %d workgroups ran", download[0], s.workgroups)
	}
	errs := make([]error, len(s.Members))
	parallel.Spans(len(s.Members), s.membersAtOnce(), func(first, end int) {
		for i := first; i < end; i++ {
			errs[i] = s.Members[i].collect(download)
		}
	})
	parallel.For(len(s.Scans), func(i int) { s.Scans[i].collect(download) })
	return cmp.Or(errs...)
}

func (m *Member) collect(download []uint32) error {
	results := download[m.results:]
	if m.Failure = firstFailure(m.Layout, results); m.Failure != nil || m.Planes != nil {
		return nil
	}
	if m.Pixels != nil {
		collectPixels(m, download[m.download:])
		return nil
	}
	return collectMoments(m, results)
}

// wideSums reads a signed sum of two words, and a sum of squares of three.
func wideSums(words []uint32) moments.Moments {
	return moments.Moments{
		Sum:     moments.WideOf(int64(uint64(words[0]) | uint64(words[1])<<32)),
		Squares: moments.Wide{Low: uint64(words[2]) | uint64(words[3])<<32, High: uint64(words[4])},
	}
}

// BlockFailure is a block that did not decode.
type BlockFailure struct {
	Block  int // among its unit's
	Status block.Status
}

func (f *BlockFailure) Error() string {
	return fmt.Sprintf("code-block %d of a part: %v", f.Block, f.Status)
}

// firstFailure gives the failed block that comes first in the plan, as the CPU does.
func firstFailure(layout *pack.Layout, statuses []uint32) *BlockFailure {
	for i, position := range layout.Positions {
		switch status := block.Status(statuses[position]); {
		case status >= quadsDecoded:
			return &BlockFailure{i, block.Interrupted}
		case status != block.OK:
			return &BlockFailure{i, status}
		}
	}
	return nil
}

func collectMoments(m *Member, results []uint32) error {
	outputs := m.Layout.Outputs
	m.Moments = make([]moments.Moments, len(outputs))
	for i, at := range m.Layout.Moments.Outputs {
		tally, size := results[at:][:pack.TallyWords], outputs[i].Rect.Size()
		if int(tally[0]) != size.X*size.Y {
			return fmt.Errorf("%d of %d samples were counted", tally[0], size.X*size.Y)
		}
		moments := wideSums(tally[3:])
		moments.Count, moments.Max, moments.Min = int64(tally[0]), int64(tally[1]), int64(^tally[2])
		// The device counts from the lowest value that the band can hold.
		m.Moments[i] = moments.Shifted(int64(m.Bands[outputs[i].Band].Min()))
	}
	return nil
}

func collectPixels(m *Member, pixels []uint32) {
	program := &m.Layout.Pixels
	for i, at := range program.Outputs {
		output := &m.Layout.Outputs[i]
		band, rect := &m.Pixels.Bands[output.Band], output.Rect.Sub(m.Bands[output.Band].Rect.Min)
		rows, rowWords := pixels[int(at)-program.FirstPixelWord:], pack.RowWords(output, band.Format)
		eachRow(rect, func(y int) {
			copy(band.Bytes(rect.Min.X, y, rect.Dx()), pack.View[byte](rows[(y-rect.Min.Y)*rowWords:][:rowWords]))
		})
	}
}
