package engine

import (
	"github.com/subband-dev/subband/internal/codec/libdeflate"
	"github.com/subband-dev/subband/internal/format/tiff/coding"
)

// The two meet here, since the package jpeg2000 imports coding and is pure Go.
func init() { coding.QuickInflate = libdeflate.Inflate }
