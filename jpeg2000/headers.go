package jpeg2000

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/subband-dev/subband/internal/format/container"
)

// Offsets in a codestream, within its SIZ marker segment (T.800 A.5.1).
const (
	sizLength     = 4
	sizImageEnd   = 8
	sizTileSize   = 24
	sizTileOrigin = 32
	sizComponents = 40
)

// blankCoding follows a SIZ to make a codestream of one tile with nothing in it.
const blankCoding = "\xFF\x52\x00\x0C\x00\x00\x00\x01\x00\x00\x04\x04\x00\x01" + // COD
	"\xFF\x5C\x00\x04\x40\x40" + // QCD
	"\xFF\x90\x00\x0A\x00\x00\x00\x00\x00\x0E\x00\x01\xFF\x93" + // SOT and SOD
	"\xFF\xD9" // EOC

// readHeaders returns a file with the leading boxes and the geometry of r's, and a blank codestream.
// DecodeConfig thereby shares Decode's parser, and reads none of the coded data.
// Of a file with any other structure it returns the bytes as they are, for the parser to judge.
func readHeaders(r io.Reader) ([]byte, error) {
	p := prefix{reader: r}
	var box, stream int64
	found := p.holds(0, codestreamSignature)
	switch {
	case found:
	case p.holds(0, boxSignature):
		box, stream, found = p.findCodestream()
	default:
		p.extend(container.SniffBytes)
		return p.Bytes(), p.failure()
	}
	size := p.readSize(stream)
	if !found || size == nil {
		p.extend(math.MaxInt64)
		return p.Bytes(), p.failure()
	}
	copy(size[sizTileSize:sizTileOrigin], size[sizImageEnd:])
	clear(size[sizTileOrigin:sizComponents])
	var boxHeader []byte
	if stream > 0 {
		boxHeader = []byte("\x00\x00\x00\x00jp2c")
	}
	return slices.Concat(p.Bytes()[:box], boxHeader, size, []byte(blankCoding)), nil
}

// prefix holds what has been read of a file. It grows as bytes arrive, whatever lengths they claim.
type prefix struct {
	bytes.Buffer
	reader io.Reader
	err    error
}

// extend reads on until the prefix has so many bytes, and reports whether it has.
func (p *prefix) extend(length int64) bool {
	if lacking := length - int64(p.Len()); lacking > 0 && p.err == nil {
		_, p.err = io.CopyN(&p.Buffer, p.reader, lacking)
	}
	return int64(p.Len()) >= length
}

func (p *prefix) failure() error {
	if errors.Is(p.err, io.EOF) {
		return nil
	}
	return p.err
}

func (p *prefix) holds(offset int64, text string) bool {
	return p.extend(offset+int64(len(text))) && bytes.HasPrefix(p.Bytes()[offset:], []byte(text))
}

// findCodestream gives the offsets of the first codestream's box and content, if a header box precedes them.
func (p *prefix) findCodestream() (box, content int64, found bool) {
	hasHeader := false
	for p.extend(box + 16) {
		header := p.Bytes()[box:]
		length, content := int64(binary.BigEndian.Uint32(header)), box+8
		if length == 1 {
			length, content = int64(min(binary.BigEndian.Uint64(header[8:]), math.MaxInt64/2)), box+16
		}
		switch kind := string(header[4:8]); {
		case kind == "jp2c":
			return box, content, hasHeader
		case length < content-box:
			return 0, 0, false
		case kind == "jp2h":
			hasHeader = true
		}
		box += length
	}
	return 0, 0, false
}

// readSize returns a copy of the codestream at offset as far as the end of its SIZ, or nil.
func (p *prefix) readSize(offset int64) []byte {
	if !p.holds(offset, codestreamSignature) || !p.extend(offset+sizComponents) {
		return nil
	}
	length := sizLength + int64(binary.BigEndian.Uint16(p.Bytes()[offset+sizLength:]))
	if length < sizComponents || !p.extend(offset+length) {
		return nil
	}
	return bytes.Clone(p.Bytes()[offset:][:length])
}
