package container

import (
	"bytes"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/geo"
	"github.com/subband-dev/subband/internal/storage/source"
)

// readGeoJP2 keeps the content of the first uuid box that is GeoJP2's.
func (f *boxes) readGeoJP2(r *boxReader, b box) error {
	if f.geoJP2 != nil || b.content.Length < uuidBytes {
		return nil
	}
	uuid, err := r.src.View(source.Range{Offset: b.content.Offset, Length: uuidBytes}, &r.scratch)
	if err != nil || string(uuid) != geo.GeoJP2UUID {
		return err
	}
	data, err := r.content(&b)
	if err == nil {
		f.geoJP2 = bytes.Clone(data[uuidBytes:])
	}
	return err
}

// readGML keeps the XML labelled gml.root-instance within the association labelled gml.data (OGC 05-047r3, 8.1).
// It only warns of damage, since no sample depends on these boxes.
func (f *boxes) readGML(r *boxReader, parent box) error {
	err := r.labelled(parent, "gml.data", "asoc", func(inner box) error {
		return r.labelled(inner, "gml.root-instance", "xml ", func(b box) error {
			data, err := r.content(&b)
			if err == nil && f.gml == nil {
				f.gml = bytes.Clone(data)
			}
			return err
		})
	})
	if fault.CodeOf(err) != fault.Malformed {
		return err
	}
	f.warn(parent.offset, "ignored_box", "the association box at byte %d is damaged and was ignored", parent.offset)
	return nil
}

// labelled visits the boxes of one kind that follow a label in an association box.
func (r *boxReader) labelled(parent box, label, kind string, visit func(box) error) error {
	found := false
	return r.children(&parent, func(b box) error {
		switch {
		case b.name() == "lbl " && b.content.Length <= int64(len(label))+1:
			text, err := r.content(&b)
			found = found || string(bytes.TrimRight(text, "\x00")) == label
			return err
		case b.name() == kind && found:
			return visit(b)
		}
		return nil
	})
}
