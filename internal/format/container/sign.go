package container

import (
	"slices"
	"sync"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
)

const maxExtendedDepth = 16

// applySign compares the sign that a container declares, of samples with so many bits, with the codestream's.
// Signed samples that were coded as unsigned are two's complement, and a palette extends their sign.
func (m *ChannelMap) applySign(signed bool, bits int, offset int64) {
	warn := func(code, detail string) {
		m.Warnings = fault.AddWarnings(m.Warnings, codestream.Departure(offset, code, "%s", detail))
	}
	m.Channels = slices.Clone(m.Channels)
	for i := range m.Channels {
		switch c := &m.Channels[i]; {
		case c.Signed == signed || c.Conversion != AsStored:
		case c.Signed:
			warn("sign_mismatch", "the header says unsigned samples, and the codestream, which was followed, signed")
		case c.Depth > maxExtendedDepth:
			m.Refusal = fault.New(fault.UnsupportedFeature, "the header says signed samples and the codestream unsigned ones of %d bits, "+
				"and only up to %d are sign-extended; use color=raw, or encode the samples as signed", c.Depth, maxExtendedDepth)
		default:
			warn("sign_extended", "the header says signed samples and the codestream unsigned; they were read as two's complement")
			kept := c.Depth
			if bits > 0 {
				kept = min(kept, bits)
			}
			c.Conversion, c.Palette, c.Format = ThroughPalette, signExtensions[kept]()[:1<<c.Depth], raster.Format{Depth: kept, Signed: true}
		}
	}
}

// signExtensions gives, for each number of bits, what every 16-bit value's low bits mean. All files share them.
var signExtensions = func() (tables [maxExtendedDepth + 1]func() []int32) {
	for bits := range tables {
		tables[bits] = sync.OnceValue(func() []int32 {
			table := make([]int32, 1<<maxExtendedDepth)
			for i := range table {
				table[i] = int32(i) << (32 - bits) >> (32 - bits)
			}
			return table
		})
	}
	return tables
}()
