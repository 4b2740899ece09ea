package label

import (
	"path"
	"strings"
)

// WithoutExtension gives the stem of a file's name, for that of its output.
func WithoutExtension(name string) string {
	// The last number of a DICOM file that is named by its UID is no extension.
	if extension := path.Ext(name); strings.Trim(extension, ".0123456789") != "" {
		return strings.TrimSuffix(name, extension)
	}
	return name
}
