package container

import "github.com/subband-dev/subband/internal/storage/source"

// MayNamePatient reports whether a file is DICOM, or cannot be read to tell.
func MayNamePatient(src *source.Source) bool {
	head, err := src.View(source.Range{Length: min(SniffBytes, src.Size())}, nil)
	return err != nil || formatOfFile(head) == dicomFormat
}
