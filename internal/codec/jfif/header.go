// Package jfif reads JPEG of 1992 (ITU-T T.81) through the standard library, and gives its components as they are stored.
package jfif

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Signature is how a stream starts: SOI, and the first byte of another marker.
const Signature = "\xFF\xD8\xFF"

// The markers of T.81 table B.1.
const (
	baseline, progressive, lastFrame = 0xC0, 0xC2, 0xCF
	huffmanTables, arithmeticTables  = 0xC4, 0xCC
	startOfScan                      = 0xDA
	app0, app2, app14                = 0xE0, 0xE2, 0xEE
)

// Header is what a stream says before its first scan.
type Header struct {
	Size       image.Point
	Components int
	// YCbCr is set where the markers or the subsampling show the first three components to be YCbCr,
	// and RGB where they show them not to be. A container has to settle the rest.
	YCbCr, RGB bool
	Adobe      bool // it has Adobe's marker, under which four components are inverted inks

	ICC                      []byte
	ResolutionX, ResolutionY float64 // per metre, or 0
	Scan                     int64   // the offset of the first scan
}

// maxHeaderBytes admits the largest ICC profile, which has 255 segments, and more.
const maxHeaderBytes = 64 << 20

// ReadHeader reads the stream that starts at an offset. It refuses, by name, the processes that Decode lacks.
func ReadHeader(src *source.Source, offset int64) (h Header, err error) {
	const what = "a JPEG header"
	cursor := source.Cursor{Source: src, Reach: 1 << 10}
	data, err := cursor.At(offset, int64(len(Signature)), what)
	if err != nil {
		return h, err
	}
	if string(data) != Signature {
		return h, fault.DamagedAt(offset, "the JPEG data does not start with an SOI marker")
	}
	for at := offset + 2; at-offset < maxHeaderBytes; {
		if data, err = cursor.At(at, 4, what); err != nil {
			return h, err
		}
		marker, length := data[1], int64(binary.BigEndian.Uint16(data[2:]))
		switch {
		case data[0] != 0xFF || marker == 0xFF || marker == 0: // fill bytes, or stray ones that every decoder skips
			at++
			continue
		case marker == startOfScan && h.Components > 0:
			h.Scan = at
			return h, nil
		case marker == startOfScan || length < 2:
			return h, fault.DamagedAt(at, "the JPEG header has no frame, or a segment without a length")
		}
		if data, err = cursor.At(at+4, length-2, what); err != nil {
			return h, err
		}
		if err := h.readSegment(marker, data, at); err != nil {
			return h, err
		}
		at += 2 + length
	}
	return h, fault.DamagedAt(offset, "the JPEG header is longer than %d bytes", maxHeaderBytes)
}

func (h *Header) readSegment(marker byte, data []byte, offset int64) error {
	const profileName = "ICC_PROFILE\x00"
	named := func(name string, length int) bool { return len(data) >= length && bytes.HasPrefix(data, []byte(name)) }
	switch {
	case marker == app0 && named("JFIF\x00", 12):
		perMetre := map[byte]float64{1: 1 / 0.0254, 2: 100}[data[7]]
		h.ResolutionX = perMetre * float64(binary.BigEndian.Uint16(data[8:]))
		h.ResolutionY = perMetre * float64(binary.BigEndian.Uint16(data[10:]))
		h.YCbCr, h.RGB = true, false
	case marker == app2 && named(profileName, len(profileName)+2):
		h.ICC = append(h.ICC, data[len(profileName)+2:]...)
	case marker == app14 && named("Adobe", 12):
		h.Adobe, h.YCbCr = true, h.YCbCr || data[11] != 0
		h.RGB = !h.YCbCr
	case marker >= baseline && marker <= lastFrame && marker != huffmanTables && marker != arithmeticTables:
		return h.readFrame(marker, data, offset)
	}
	return nil
}

// readFrame follows T.81 B.2.2.
func (h *Header) readFrame(marker byte, data []byte, offset int64) error {
	const lossless = 0xC3
	if len(data) < 6 || len(data) != 6+3*int(data[5]) || h.Components > 0 {
		return fault.DamagedAt(offset, "the JPEG frame header has the wrong length, or is not the first")
	}
	h.Size, h.Components = image.Pt(int(binary.BigEndian.Uint16(data[3:])), int(binary.BigEndian.Uint16(data[1:]))), int(data[5])
	switch {
	case marker == lossless:
		return unsupported("lossless JPEG")
	case marker > progressive:
		return unsupported("hierarchical or arithmetic-coded JPEG")
	case data[0] != 8:
		return unsupported(fmt.Sprintf("%d-bit JPEG", data[0]))
	case h.Components != 1 && h.Components != 3 && h.Components != 4:
		return unsupported(fmt.Sprintf("JPEG with %d components", h.Components))
	case h.Size.X == 0 || h.Size.Y == 0:
		return unsupported("JPEG whose size is not in its header")
	}
	if c := data[6:]; h.Components == 3 && !h.YCbCr && !h.RGB {
		h.RGB = c[0] == 'R' && c[3] == 'G' && c[6] == 'B'
		h.YCbCr = !h.RGB && c[1] != c[4]
	}
	return nil
}

func unsupported(what string) error {
	return fault.New(fault.UnsupportedFeature, "the file uses %s, which is not supported; convert it to 8-bit baseline JPEG or to JPEG 2000", what)
}
