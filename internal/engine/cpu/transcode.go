package cpu

import (
	"image"
	"sync"

	"github.com/subband-dev/subband/internal/codec/block"
	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
)

var blockEncoders = sync.Pool{New: func() any { return new(block.Encoder) }}

// transcodeJobs decodes a batch, whose first block has an index in the unit, and hands each block on as HT.
func (e *execution) transcodeJobs(w *workspace, first int) error {
	encoder := blockEncoders.Get().(*block.Encoder)
	defer blockEncoders.Put(encoder)
	for i := range w.jobs {
		b := &e.unit.Blocks[first+i]
		if !block.Transcodable(&b.Coding) {
			return fault.New(fault.UnsupportedFeature, "component %d has coefficients of more than %d bit-planes, which is too deep for HT "+
				"code-blocks; keep the file as it is, or encode its pixels anew by decoding with format=jph", b.Component, block.MaxBits)
		}
		coded, status := encoder.Transcode(&w.decoder, &w.jobs[i])
		if status != block.OK {
			return e.unit.BlockError(first+i, status)
		}
		place := codestream.Place{
			Tile: int(b.Tile), Component: int(b.Component), Resolution: int(b.Resolution),
			Orientation: b.Orientation, Corner: image.Pt(int(b.X), int(b.Y)),
		}
		if err := e.Transcoded.Put(place, coded); err != nil {
			return err
		}
	}
	return nil
}
