// Package container finds the codestream in a file, bare or inside JP2 or JPH boxes, and tells
// what its components mean.
package container

import (
	"slices"
	"sync/atomic"

	"github.com/subband-dev/subband/internal/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/source"
)

// Limits bounds what a file may claim. The zero value means the defaults.
type Limits = codestream.Limits

// File is an opened file. It is safe for concurrent use and does not keep its source.
// Tiles are indexed when first needed, and kept.
type File struct {
	Stream *codestream.Stream

	boxes            boxes
	stored, declared ChannelMap
	warnings         []fault.Warning
	verified         atomic.Pointer[[]fault.Warning]
}

// Open recognises a file, reads its boxes and its main header, and finds its tile-parts.
func Open(src *source.File, limits Limits) (*File, error) {
	head, err := src.View(source.Range{Length: min(SniffBytes, src.Size())}, nil)
	if err != nil {
		return nil, err
	}
	if err := Sniff(head); err != nil {
		return nil, err
	}
	f := &File{boxes: boxes{kind: "j2k", codestream: source.Range{Length: src.Size()}}}
	if head[0] != codestreamSignature[0] {
		if err := f.boxes.read(src); err != nil {
			return nil, err
		}
	}
	f.Stream, err = codestream.Open(src, f.boxes.codestream, limits)
	if err = f.boxes.checkCut(f.Stream, err); err != nil {
		return nil, err
	}
	f.boxes.compareHeader(&f.Stream.Size)
	f.warnings = slices.Concat(f.boxes.warnings, f.Stream.Warnings)
	f.stored, f.declared = mapChannels(&f.boxes, &f.Stream.Size)
	return f, nil
}

// Warnings lists the quirks that Open found, other than those of the colour mapping.
func (f *File) Warnings() []fault.Warning { return slices.Clip(f.warnings) }

// Channels gives the components as stored, or what the container makes of them. Callers must not change it.
func (f *File) Channels(raw bool) *ChannelMap {
	if raw {
		return &f.stored
	}
	return &f.declared
}

// Verify parses every packet header of every tile, in bounded memory. From then on,
// Info has the warnings that it met.
func (f *File) Verify(src *source.File) error {
	warnings, err := f.Stream.Verify(src)
	if err == nil {
		f.verified.Store(&warnings)
	}
	return err
}

// HostBytes estimates the memory that the file's index holds once every tile is indexed.
func (f *File) HostBytes() int64 {
	const perFile, perChannel = 512, 96
	size := perFile + len(f.boxes.color.profile) + perChannel*(len(f.stored.Channels)+len(f.declared.Channels))
	for _, column := range f.boxes.palette {
		size += 4 * len(column.values)
	}
	return int64(size) + f.Stream.HostBytes()
}
