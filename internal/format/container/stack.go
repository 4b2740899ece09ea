package container

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/storage/source"
)

// A stack is an image made of other files, its members. Its source joins a Manifest and then each member, in the manifest's order.

// The containers that are stacks.
const (
	Series  = "series"  // a member for each frame
	Product = "product" // a member for each band and resolution
)

// Manifest says what a stack is made of. It is stored as JSON, so fields may be added but not changed.
type Manifest struct {
	Container string   `json:"container"`
	Members   []Member `json:"members"`

	SensingTime string          `json:"sensing_time,omitempty"`
	Nodata      *int            `json:"nodata,omitempty"`
	Saturated   *int            `json:"saturated,omitempty"`
	Warnings    []fault.Warning `json:"warnings,omitempty"`
}

// Member is a file of a stack. All but ID are a product's, which lists a band's files together, from the finest on.
type Member struct {
	ID         string  `json:"id"`
	Band       string  `json:"band,omitempty"`
	Resolution int     `json:"resolution,omitempty"` // in metres
	Rescale    *Linear `json:"rescale,omitempty"`    // nil for a class map
}

// StackInfo describes what only a stack has.
type StackInfo struct {
	Members []string `json:"members,omitempty"`

	Position     *[3]float64 `json:"position,omitempty"`      // of a series' first pixel, in the patient's millimetres
	Orientation  *[6]float64 `json:"orientation,omitempty"`   // the directions of its rows and its columns
	SliceSpacing float64     `json:"slice_spacing,omitempty"` // the median, in millimetres along the slices' normal

	BandNames   []string `json:"band_names,omitempty"`
	Resolutions []int    `json:"resolutions,omitempty"` // by band, in metres
	SensingTime string   `json:"sensing_time,omitempty"`
}

// stack is what a File has if it is one.
type stack struct {
	StackInfo
	members []member
	levels  []*Level // of a series, by frame
}

// member is an opened file of a stack.
type member struct {
	*File
	number int         // among the manifest's members
	coded  Codestream  // its only one, placed in the stack; without a Stream on the host
	late   *lateMember // set if File is only an Outline
}

func (m *member) level() *Level { return &m.Levels[0] }

func (m *member) source(stack *source.Source) *source.Source {
	part, _ := stack.Part(1 + m.number)
	return part
}

func (f *File) readStack(src *source.Source, hints Hints) error {
	head, _ := src.Part(0)
	text, err := head.View(source.Range{Length: head.Size()}, nil)
	if err != nil {
		return err
	}
	var manifest Manifest
	if err := json.Unmarshal(text, &manifest); err != nil {
		return fmt.Errorf("reading a stack's manifest: %w", err)
	}
	f.kind, f.stack = manifest.Container, &stack{members: make([]member, len(manifest.Members))}
	errs, outlines := make([]error, len(manifest.Members)), f.kind == Product && !f.partial // Only all of a file tells whether it is cut.
	parallel.For(len(errs), func(i int) {
		errs[i] = parallel.Guard(func() error { return f.openMember(src, &f.stack.members[i], i, manifest.nameOf(i), outlines) })
	})
	f.warn(manifest.Warnings...)
	for i, m := range f.stack.members {
		if errs[i] != nil {
			return (&Codestream{name: manifest.nameOf(i)}).Locate(errs[i])
		}
		f.stack.Members = append(f.stack.Members, manifest.Members[i].ID)
		named := Codestream{name: m.coded.name}
		f.warn(named.locateAll(slices.Clone(m.warnings))...)
		if f.Cut == nil {
			f.Cut = named.Locate(m.Cut)
		}
	}
	if f.kind == Product {
		return f.layProduct(&manifest, hints.Resolution)
	}
	return f.laySeries(src)
}

func (m *Manifest) nameOf(member int) string {
	if m.Container == Product {
		return fmt.Sprintf("%s at %d m", m.Members[member].Band, m.Members[member].Resolution)
	}
	return fmt.Sprintf("frame %d", member)
}

func (f *File) openMember(src *source.Source, m *member, number int, name string, mayOutline bool) (err error) {
	part, start := src.Part(1 + number)
	if mayOutline {
		m.File = Outline(part, f.limits)
	}
	if m.File != nil {
		m.late = new(lateMember)
	} else if m.File, err = OpenAs(part, f.limits, Hints{Partial: f.partial, CellMemory: f.cellMemory}); err != nil {
		return err
	}
	m.number, m.coded = number, m.level().Model
	m.coded.name, m.coded.Warnings, m.coded.part, m.coded.partStart = name, nil, 1+number, start
	return nil
}

// memberOf returns the member that holds a cell of a stack's level.
func (l *Level) memberOf(c Cell) *member {
	if l.file.kind == Product {
		return &l.file.stack.members[c.Plane]
	}
	return &l.file.stack.members[c.Frame]
}

// IsStack reports whether the file is made of others.
func (f *File) IsStack() bool { return f.stack != nil }

// InUnits reports whether the file is a stack that has units. Its values are then given in those, since the stored ones need not compare.
func (f *File) InUnits() bool { return f.IsStack() && f.Display(0).hasUnits() }

func (u *Units) hasUnits() bool {
	return u.Rescale != nil || u.Rescales != nil || u.Table != nil || u.Unreadable
}

func (s *stack) hostBytes() (size int64) {
	const perMember = 512
	for i := range s.members {
		size += perMember + s.members[i].HostBytes()
	}
	return size
}

func (f *File) verifyMembers(src *source.Source) error {
	var warnings []fault.Warning
	for i := range f.stack.members {
		m, err := f.wholeMember(src, &f.stack.members[i])
		if err != nil {
			return err
		}
		named := Codestream{name: m.coded.name}
		if err := m.Verify(m.source(src)); err != nil {
			return named.Locate(err)
		}
		warnings = fault.AddWarnings(warnings, slices.Concat(m.coded.Warnings, named.locateAll(*m.verified.Load()))...)
	}
	f.verified.Store(&warnings)
	return nil
}
