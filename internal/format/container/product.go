package container

import (
	"cmp"
	"image"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/raster"
)

// layProduct makes a plane of each member, on the grid of the finest. A coarser one becomes a subsampled component.
// Each band is read from its file of the resolution that is asked for, or else the nearest finer one, or else its finest.
func (f *File) layProduct(manifest *Manifest, resolution int) error {
	members, listed := f.stack.members, manifest.Members
	finest := slices.Index(listed, slices.MinFunc(listed, func(a, b Member) int { return cmp.Compare(a.Resolution, b.Resolution) }))
	l, full := &f.Levels[0], members[finest].level().Image
	l.setSingle(full)
	l.file, l.planes, l.header, f.Geo = f, len(members), new(header), members[finest].Geo
	var units Units
	for i, entry := range listed {
		m, step := &members[i], entry.Resolution/listed[finest].Resolution
		stream := m.coded.Stream
		if stream == nil || len(stream.Components) != 1 || m.level().Codestreams() != 1 || stream.Components[0].Step != image.Pt(1, 1) {
			return fault.New(fault.UnsupportedFeature, "the file of %s is not one band of JPEG 2000; use the product's own file", m.coded.name)
		}
		if own := stream.Image; own.Min != (image.Point{}) || own.Max.Mul(step) != full.Max || !sameCorner(m.File, f) {
			return fault.New(fault.Malformed, "%s, of %dx%d pixels, does not cover the ground of %s, of %dx%d; use the product's own files, or crop all alike",
				m.coded.name, own.Dx(), own.Dy(), members[finest].coded.name, full.Dx(), full.Dy())
		}
		if stream.Subsample(step); m.late != nil {
			m.late.step = step
		}
		channel := Channel{Format: stream.Components[0].Format, Step: image.Pt(step, step), Plane: i, Name: entry.Band, Classes: entry.Rescale == nil}
		switch last := len(l.stored.Channels) - 1; {
		case i == 0 || listed[i-1].Band != entry.Band:
			l.stored.Channels = append(l.stored.Channels, channel)
			units.Rescales = append(units.Rescales, *cmp.Or(entry.Rescale, &Linear{Scale: 1}))
			f.stack.BandNames, f.stack.Resolutions = append(f.stack.BandNames, entry.Band), append(f.stack.Resolutions, entry.Resolution)
		case entry.Resolution <= resolution:
			l.stored.Channels[last], f.stack.Resolutions[last] = channel, entry.Resolution
		}
	}
	l.declared, l.Model, l.size = l.stored, members[finest].coded, &members[finest].coded.Stream.Size
	f.displays, f.stack.SensingTime = []Display{{Units: units}}, manifest.SensingTime
	f.Empty.Nodata, f.Empty.Saturated = tableOf(manifest.Nodata), tableOf(manifest.Saturated)
	return nil
}

func sameCorner(a, b *File) bool {
	return a.Geo == nil || b.Geo == nil || a.Geo.Transform[0] == b.Geo.Transform[0] && a.Geo.Transform[3] == b.Geo.Transform[3]
}

func tableOf(value *int) ValueTable {
	if value == nil {
		return nil
	}
	return Everywhere(Only(raster.DecimalOf(float64(*value))))
}

// IsProduct reports whether the file is a stack of named bands.
func (f *File) IsProduct() bool { return f.kind == Product }

// SensingTime is when a product was observed, as RFC 3339. It is empty for other files.
func (f *File) SensingTime() string {
	if f.stack == nil {
		return ""
	}
	return f.stack.SensingTime
}

// BandNamed returns the number of a product's band. Case does not matter, and B4 is B04.
func (f *File) BandNamed(name string) (int, error) {
	wanted := strings.ToUpper(name)
	if len(wanted) == 2 && wanted[0] == 'B' {
		wanted = "B0" + wanted[1:]
	}
	i := slices.Index(f.stack.BandNames, wanted)
	if i < 0 {
		return 0, fault.New(fault.InvalidRequest, "the product has no band %.40q; it has %s", name, strings.Join(f.stack.BandNames, ", "))
	}
	return i + 1, nil
}

// ModelOf returns the codestream that stands for those of a plane. A product's planes are each coded in their own way.
func (l *Level) ModelOf(plane int) *Codestream {
	if l.file.IsProduct() {
		return &l.memberOf(Cell{Plane: plane}).coded
	}
	return &l.Model
}
