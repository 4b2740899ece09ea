// Package report defines the result that users receive and that jobs keep.
package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/parallel"
	"github.com/subband-dev/subband/internal/query/analysis"
)

// Result answers one request about one image: with Statistics, Pixels, a Validation or a Transcoding.
type Result struct {
	Job     *string           `json:"job"` // nil when nothing was kept
	Image   string            `json:"image"`
	Images  map[string]string `json:"images,omitempty"` // of an input that names several
	Region  [4]int            `json:"region"`           // x, y, width, height
	Reduce  int               `json:"reduce"`
	Level   int               `json:"level"`
	Frame   int               `json:"frame"`             // the first that was read
	Frames  int               `json:"frames"`            // how many were
	Partial bool              `json:"partial,omitempty"` // the file lacks some of its data

	SensingTime string `json:"sensing_time,omitempty"` // of a product

	analysis.Statistics
	Pixels      *Pixels             `json:"pixels,omitempty"`
	Validation  *engine.Validation  `json:"validation,omitempty"`
	Transcoding *engine.Transcoding `json:"transcoding,omitempty"`
	Info        *container.Info     `json:"-"` // for the command line
	Backend     Backend             `json:"backend"`
	Warnings    []fault.Warning     `json:"warnings"`
	Timings     Timings             `json:"timings_ms"`

	text []byte
}

// JSON marshals the result once, for both its row and its answer: with zones it can take many megabytes.
// The result must not change afterwards.
func (r *Result) JSON() ([]byte, error) {
	if r.text != nil {
		return r.text, nil
	}
	rest := *r
	rest.Zones = nil
	text, err := marshal(&rest)
	if err == nil && len(r.Zones) > 0 {
		text, err = withZones(text, r.Zones)
	}
	if err != nil {
		return nil, err
	}
	r.text = append(text, '\n')
	return r.text, nil
}

func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // A mask such as b1>0 stays readable.
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

// withZones adds the member zones to a JSON object. It marshals them on all cores.
func withZones(object []byte, zones []analysis.Zone) ([]byte, error) {
	const zonesAtOnce = 128
	spans := slices.Collect(slices.Chunk(zones, zonesAtOnce))
	lists, errs := make([][]byte, len(spans)), make([]error, len(spans))
	parallel.For(len(spans), func(i int) { lists[i], errs[i] = marshal(spans[i]) })
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	parts := [][]byte{object[:len(object)-1], []byte(`,"zones":[`)}
	for _, list := range lists {
		parts = append(parts, list[1:len(list)-1], []byte(","))
	}
	parts[len(parts)-1] = []byte("]}")
	return slices.Concat(parts...), nil
}

// Pixels describes a decode's output, with numpy's names.
type Pixels struct {
	Format string `json:"format"`
	DType  string `json:"dtype"`
	Shape  []int  `json:"shape"`
	Bytes  int64  `json:"-"` // of the output, or 0 if only writing it tells
}

// Backend tells where the work ran, and whether its prepared execution was cached.
type Backend struct {
	Kind   string `json:"kind"`
	Device string `json:"device"`
	Cache  string `json:"cache"`
	// Decompressed is "host" for an image that is not JPEG 2000, which the host decompresses for either backend.
	Decompressed string `json:"decompressed,omitempty"`
}

// Timings are in milliseconds.
type Timings struct {
	Queue   float64 `json:"queue"`
	Prepare float64 `json:"prepare"`
	Execute float64 `json:"execute"`
}

// Milliseconds rounds d to microseconds.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
