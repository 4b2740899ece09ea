package export

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/subband-dev/subband/internal/raster"
)

// writeNPY writes version 1.0 of numpy's format, whose data starts at a multiple of 64 bytes.
func writeNPY(w io.Writer, frames []*raster.Image, o Options) error {
	const magic, alignment = "\x93NUMPY\x01\x00", 64
	sample, order := commonType(frames...), '<'
	if sample.bytes == 1 {
		order = '|'
	}
	_, shape := Describe(frames, o)
	sides := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	text := fmt.Sprintf("{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%s), }", order, sample.kind()[0], sample.bytes, sides)
	text += strings.Repeat(" ", alignment-1-(len(magic)+2+len(text))%alignment) + "\n"

	header := append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(text))), text...)
	if _, err := w.Write(header); err != nil {
		return err
	}
	return writeSamples(w, frames, sample, o.ChannelsFirst, o.Frugal)
}
