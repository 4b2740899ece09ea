package container

import "github.com/subband-dev/subband/internal/fault"

// Unreadable describes a file that does not open, so that it can be kept for a validation to report.
func Unreadable(why error) Info {
	return Info{
		Container: "unknown", Coder: "none", Components: []ComponentInfo{}, BlockModes: []string{}, PrecinctSizes: [][2]int{},
		Warnings: []fault.Warning{{Code: "damaged", Detail: why.Error()}},
	}
}
