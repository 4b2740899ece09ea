package export

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/subband-dev/subband/internal/raster"
)

func writeNPY(w io.Writer, frames []*raster.Image, o Options) error {
	sample := commonType(frames...)
	_, shape := Describe(frames, o)
	if _, err := w.Write(npyHeader(sample, shape)); err != nil {
		return err
	}
	return writeSamples(w, frames, sample, o.ChannelsFirst, o.Frugal)
}

// npyHeader is that of version 1.0 of numpy's format, whose data starts at a multiple of 64 bytes.
func npyHeader(sample sampleType, shape []int) []byte {
	const magic, alignment = "\x93NUMPY\x01\x00", 64
	order := '<'
	if sample.bytes == 1 {
		order = '|'
	}
	sides := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	text := fmt.Sprintf("{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%s), }", order, sample.kind()[0], sample.bytes, sides)
	text += strings.Repeat(" ", alignment-1-(len(magic)+2+len(text))%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(text))), text...)
}
