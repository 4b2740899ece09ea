// Package container finds the codestreams or other cells in a file, and tells what their samples mean.
// It reads bare codestreams, JP2 and JPH, DICOM, TIFF, PNG, JPEG and npy, and stacks of such files.
package container

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/geo"
	"github.com/subband-dev/subband/internal/storage/source"
)

// Limits bounds what a file may claim. The zero value means the defaults.
type Limits = codestream.Limits

// Hints is what a file's bytes cannot tell.
type Hints struct {
	DType   string // "float32" for a file that is nothing but little-endian samples
	Partial bool   // open what a cut-short file holds

	Resolution int // in metres: which of a product's files its bands are read from; 0 is the finest

	PagesAsFrames bool // a TIFF's pages are frames even if they are channels, as in the jobs of the first release

	CellMemory *CellMemory // if nil, all such files share 1 GiB
}

// File is an opened file. It is safe for concurrent use and does not keep its source.
// Codestreams are opened, and their tiles indexed, when first needed.
type File struct {
	Levels []Level        // from the full resolution on; most files have one
	Cut    error          // what a file opened with Hints.Partial lacks, or nil
	Geo    *geo.Reference // of the full-resolution pixels, or nil
	Empty  Emptiness

	kind          string
	tiled         bool // the container cuts the image into cells
	limits        Limits
	cellMemory    *CellMemory
	partial       bool
	pagesAsFrames bool
	encoding      Encoding
	colorSpace    string
	hasPalette    bool
	profileBytes  int
	displays      []Display  // by frame, or one for all
	tableBytes    int        // of their lookup tables
	spacing       [2]float64 // of the pixels in millimetres, across and down, or zeros
	slice         *Slice     // of a DICOM file that is one
	stack         *stack     // nil for a single file
	warnings      []fault.Warning
	verified      atomic.Pointer[[]fault.Warning]

	onlyLevel [1]Level // spares plain files an allocation
}

// Open recognises a file and reads its headers.
func Open(src *source.Source, limits Limits) (*File, error) { return OpenAs(src, limits, Hints{}) }

// OpenAs is Open with hints.
func OpenAs(src *source.Source, limits Limits, hints Hints) (*File, error) {
	head, err := src.View(source.Range{Length: min(SniffBytes, src.Size())}, nil)
	if err != nil {
		return nil, err
	}
	f := &File{limits: limits, cellMemory: hints.CellMemory, partial: hints.Partial, pagesAsFrames: hints.PagesAsFrames}
	f.Levels = f.onlyLevel[:]
	switch format := formatOfFile(head); {
	case src.Parts() > 0:
		err = f.readStack(src, hints)
	case hints.DType != "":
		err = f.readBare(src, head, hints.DType)
	case format == plainFormat:
		err = f.readPlain(src)
	case format == dicomFormat:
		err = f.readDICOM(src)
	case format == tiffFormat:
		err = f.readTIFF(src)
	case format == npyFormat:
		err = f.readNPY(src)
	case format == pngFormat:
		err = f.readPNG(src)
	case format == jpegFormat:
		err = f.readJPEG(src)
	default:
		err = Sniff(head)
	}
	if err != nil {
		return nil, err
	}
	if hints.Resolution != 0 && !f.IsProduct() {
		return nil, fault.New(fault.InvalidRequest, "resolution=%d chooses among the files of a Sentinel-2 product, and this is none; reduce=1 halves any image", hints.Resolution)
	}
	return f, nil
}

// readPlain reads a file that is one codestream, bare or in boxes.
func (f *File) readPlain(src *source.Source) error {
	var b boxes
	l := &f.Levels[0]
	if err := l.Model.open(src, source.Range{Length: src.Size()}, f, &b); err != nil {
		return err
	}
	f.kind, f.Cut, f.warnings = b.kind, l.Model.Cut, fault.AddWarnings(nil, l.Model.Warnings...)
	l.setSingle(l.Model.Stream.Image)
	l.file, l.size = f, &l.Model.Stream.Size
	f.declare(l, &b.header)
	if b.geoJP2 != nil || b.gml != nil {
		var warnings []fault.Warning
		f.Geo, warnings = geo.Parse(b.geoJP2, b.gml)
		f.warn(warnings...)
	}
	return nil
}

// declare gives a level the channels that a header describes.
func (f *File) declare(l *Level, h *header) {
	l.header = new(*h) // a copy, which does not keep the boxes around it alive
	l.stored, l.declared = mapChannels(h, l.size, l.planes)
	if l == &f.Levels[0] {
		f.colorSpace, f.hasPalette, f.profileBytes = h.color.name, h.palette != nil, len(h.color.profile)
	}
}

func (f *File) warn(warnings ...fault.Warning) {
	f.warnings = fault.AddWarnings(f.warnings, warnings...)
}

// tolerate returns nil for an error from Truncated if the hints allow, and then marks the file as cut.
func (f *File) tolerate(err error) error {
	if !f.partial || fault.CodeOf(err) != fault.Truncated {
		return err
	}
	if f.Cut == nil {
		f.Cut = err
		f.warn(codestream.Partial(err))
	}
	return nil
}

// Warnings lists the quirks that Open found, other than those of the colour mapping.
func (f *File) Warnings() []fault.Warning { return slices.Clip(f.warnings) }

// HostBytes estimates the most memory that the file's index comes to hold.
func (f *File) HostBytes() int64 {
	const perDisplay = int(unsafe.Sizeof(Display{})) + 32
	size := int64(unsafe.Sizeof(*f)) + int64(f.profileBytes+f.tableBytes+perDisplay*len(f.displays))
	size += f.Empty.Nodata.hostBytes() + f.Empty.Saturated.hostBytes()
	if f.IsStack() {
		size += f.stack.hostBytes()
	}
	for i := range f.Levels {
		size += f.Levels[i].hostBytes()
	}
	return size
}
