// Package stack finds the DICOM series and the Sentinel-2 products among files, and writes the manifests
// by which package container opens each as one image.
package stack

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/storage/source"
)

// File is one that may belong to a stack.
type File struct {
	Name string // with slashes
	ID   string // what a manifest calls it

	Slice    *container.Slice // if it is a DICOM slice
	Metadata []byte           // its content, if IsMetadata
	Err      error            // why it cannot be read

	Source *source.Source // only Read and Join need it
}

// Stack is a series or a product, or with Err why some files make none.
type Stack struct {
	Name     string // a product's folder; a series has none, since its folder may be named after a patient
	Manifest []byte
	Members  []File
	Err      error
}

func newStack(name string, manifest container.Manifest, members []File) Stack {
	text, err := json.Marshal(manifest)
	return Stack{Name: name, Manifest: text, Members: members, Err: err}
}

// Join returns the source that opens as the stack.
func (s Stack) Join() *source.Source {
	parts := []*source.Source{source.FromBytes(s.Manifest)}
	for _, m := range s.Members {
		parts = append(parts, m.Source)
	}
	return source.Join(parts...)
}

// Read fills in what the files' sources tell. It opens only their headers.
func Read(files []File, limits container.Limits, partial bool) {
	parallel.For(len(files), func(i int) {
		if f := &files[i]; f.Err == nil {
			f.Err = parallel.Guard(func() error { return f.read(limits, partial) })
		}
	})
}

// read fails only for a file that should have been a member.
func (f *File) read(limits container.Limits, partial bool) (err error) {
	if IsMetadata(f.Name) {
		f.Metadata, err = f.Source.View(source.Range{Length: min(f.Source.Size(), MostMetadataBytes)}, nil)
		return err
	}
	if isBand(f.Name) && container.Outline(f.Source, limits) != nil {
		return nil
	}
	head, err := f.Source.Head()
	if err != nil {
		return err
	}
	isDICOM := container.MayNamePatient(head)
	if IsDirectory(f.Name) || !isDICOM && !IsImageName(f.Name) {
		return nil
	}
	opened, err := container.OpenAs(f.Source, limits, container.Hints{Partial: partial})
	switch {
	case container.HoldsNoImage(err):
		return nil
	case err != nil || !isDICOM:
		return err
	}
	if f.Slice = opened.Info().Slice; f.Slice == nil {
		return invalid("it has several frames, and so is no slice; ask about it without stack=true")
	}
	return nil
}

// IsImageName reports whether a name promises a slice or a band.
func IsImageName(name string) bool { return isBand(name) || strings.EqualFold(path.Ext(name), ".dcm") }

// Find returns the products, and then the series of two slices or more. A file that could not be read is in none.
func Find(files []File) []Stack {
	stacks := findProducts(files)
	for _, members := range groupSeries(files) {
		if len(members) > 1 && members[0].Slice.Series != [32]byte{} {
			stacks = append(stacks, newSeries(members))
		}
	}
	return stacks
}

// Only returns the one series or product that the files are. Files that are no images are passed over.
func Only(files []File) (Stack, error) {
	if products := findProducts(files); len(products) > 1 {
		return Stack{}, invalid("the files are %d products, and a stack is one; give each by itself", len(products))
	} else if len(products) == 1 {
		return products[0], products[0].Err
	}
	if i := slices.IndexFunc(files, func(f File) bool { return f.Err != nil }); i >= 0 {
		return Stack{}, fmt.Errorf("%.120q would be missing from the stack: %w", path.Base(files[i].Name), files[i].Err)
	}
	switch all := groupSeries(files); len(all) {
	case 0:
		return Stack{}, invalid("the files hold no DICOM slice and no Sentinel-2 product, so they make no stack; leave stack=true out")
	case 1:
		series := newSeries(all[0])
		return series, series.Err
	default:
		return Stack{}, invalid("the files are %d series, and a stack is one: %s; give each by itself", len(all), listSeries(all))
	}
}

// IsSideFile reports whether a name is that of a file that comes with a series or a product, and is no image.
func IsSideFile(name string) bool {
	extensions := []string{".xml", ".xsd", ".xsl", ".gml", ".html", ".htm", ".safe"}
	return IsDirectory(name) || slices.Contains(extensions, strings.ToLower(path.Ext(name))) ||
		productFolder(name) != "" && !strings.EqualFold(path.Ext(name), ".jp2")
}

// SideFiles tells from the names in a folder or an archive which are side files. Its zero value knows only DICOMDIR.
type SideFiles struct {
	products Products
	anyDICOM bool
}

// Note takes a name into account.
func (s *SideFiles) Note(name string) {
	s.products.Note(name)
	s.anyDICOM = s.anyDICOM || IsDirectory(name) || strings.EqualFold(path.Ext(name), ".dcm")
}

// Has reports whether a name is that of a side file, of a product or of DICOM slices that have been noted.
func (s *SideFiles) Has(name string) bool {
	_, inProduct := s.products.Of(name)
	return IsDirectory(name) || IsSideFile(name) && (inProduct || s.anyDICOM)
}

// IsDirectory reports whether a name is that of the index of a DICOM medium.
func IsDirectory(name string) bool { return strings.EqualFold(path.Base(name), "DICOMDIR") }

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}
