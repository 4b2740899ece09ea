package raster

import "fmt"

// Name describes the format for messages, as in "unsigned 12-bit".
func (f Format) Name() string {
	switch {
	case f.Float:
		return fmt.Sprintf("%d-bit float", f.Depth)
	case f.Signed:
		return fmt.Sprintf("signed %d-bit", f.Depth)
	}
	return fmt.Sprintf("unsigned %d-bit", f.Depth)
}
