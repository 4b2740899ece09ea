package jph

import (
	"io"
	"slices"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/storage/source"
)

// outdated lists the boxes that a new codestream makes untrue: the file's type, JPX's reader requirements,
// and JPIP's indexes of byte offsets (T.808 annex I).
var outdated = []string{"jP  ", "ftyp", "rreq", "cidx", "fidx", "iptr"}

// Wrapping is what a JPH file has around its codestream.
type Wrapping struct {
	src    *source.Source
	boxes  []container.Box // of src; the codestream's stands for the new one
	header []byte          // if src has none
}

// Rewrap keeps the boxes of a file, in their order. A bare codestream gets a header that declares no colours.
func Rewrap(src *source.Source, size *codestream.Size) (*Wrapping, error) {
	boxes, err := container.TopBoxes(src)
	if err != nil {
		return nil, err
	}
	if len(boxes) == 0 {
		boxes = []container.Box{{Kind: "jp2c"}}
	}
	w := &Wrapping{src: src, boxes: slices.DeleteFunc(boxes, func(b container.Box) bool { return slices.Contains(outdated, b.Kind) })}
	if !slices.ContainsFunc(w.boxes, func(b container.Box) bool { return b.Kind == "jp2h" }) {
		w.header = Header(size, false)
	}
	return w, nil
}

// Length is that of the whole file, given its codestream's.
func (w *Wrapping) Length(streamLength int64) int64 {
	total := int64(len(Start) + len(w.header))
	for _, b := range w.boxes {
		length := contentLength(b, streamLength)
		total += int64(len(BoxHeader(b.Kind, length))) + length
	}
	return total
}

func contentLength(b container.Box, streamLength int64) int64 {
	if b.Kind == "jp2c" {
		return streamLength
	}
	return b.Content.Length
}

// Write writes the whole file.
func (w *Wrapping) Write(to io.Writer, stream io.WriterTo, streamLength int64) error {
	if _, err := to.Write(append([]byte(Start), w.header...)); err != nil {
		return err
	}
	for _, b := range w.boxes {
		_, err := to.Write(BoxHeader(b.Kind, contentLength(b, streamLength)))
		if err == nil && b.Kind == "jp2c" {
			_, err = stream.WriteTo(to)
		} else if err == nil {
			err = w.copy(to, b.Content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Wrapping) copy(to io.Writer, r source.Range) error {
	const step = 1 << 20
	var scratch []byte
	for at := r.Offset; at < r.End(); at += step {
		data, err := w.src.View(source.Range{Offset: at, Length: min(step, r.End()-at)}, &scratch)
		if err != nil {
			return err
		}
		if _, err := to.Write(data); err != nil {
			return err
		}
	}
	return nil
}
