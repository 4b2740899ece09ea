package execute

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/internal/query/expr"
	"github.com/subband-dev/subband/internal/query/scan"
)

// scanShape is what a scan's kernel depends on, besides its value's programs.
type scanShape struct {
	stage, walk string // files
	wide        bool   // an input has 64 bits
}

const valuesStage = "scan_values scan_bins"

var scanStages = [...]string{scan.AskMoments: "scan_moments", scan.AskCounts: "scan_counts scan_bins", scan.AskPixels: "scan_pixels"}

// ScanKernels returns a kernel for each of the scan's values. Values of one shape share theirs.
func ScanKernels(s *scan.Scan) []*device.Spec {
	wide := slices.ContainsFunc(s.Inputs, func(in scan.Input) bool { return in.Domain.Bits() == 64 })
	eachValue := s.Ask == scan.AskCounts &&
		!slices.ContainsFunc(s.Targets, func(t scan.Target) bool { return len(t.Segments) > 1 || t.Segments[0].Shift > 0 })
	specs := make([]*device.Spec, len(s.Values))
	for i := range s.Values {
		v, shape := &s.Values[i], scanShape{scanStages[s.Ask], "scan_walk", wide}
		if wide && s.Ask == scan.AskMoments && s.Domain(i).Bits() == 64 {
			shape.stage = "scan_moments64"
		}
		if v.Program == nil && v.Mask == nil && len(s.Images) > 0 && s.Inputs[v.Input].Image == 0 && !s.Images[0].Selection.OnHost() {
			if shape.walk = "scan_quads"; eachValue {
				shape.stage = valuesStage
			}
		}
		specs[i] = shape.kernel(v)
	}
	return specs
}

var plainKernels sync.Map // by scanShape

func (shape scanShape) kernel(v *scan.Value) *device.Spec {
	if v.Program != nil || v.Mask != nil {
		return shape.build(v, true)
	}
	kept, found := plainKernels.Load(shape)
	if !found {
		kept, _ = plainKernels.LoadOrStore(shape, shape.build(v, false))
	}
	return kept.(*device.Spec)
}

func (shape scanShape) build(v *scan.Value, computes bool) *device.Spec {
	switches, files := fmt.Sprintf("const WIDE = %t;\n%s", shape.wide, pack.Measure(v)), "wide scan "+shape.walk+" "+shape.stage
	if computes {
		files += " maths"
	}
	label := strings.Fields(shape.stage)[0]
	s := spec(fmt.Sprintf("%s_%.12x", label, sha256.Sum256([]byte(switches+files))), switches, files)
	s.Label, s.Transient = label, computes
	return s
}

// plainScanSpecs lists the kernels of scans without programs, over samples of up to 32 bits.
func plainScanSpecs() (specs []*device.Spec) {
	for _, stage := range scanStages {
		for _, walk := range []string{"scan_quads", "scan_walk"} {
			specs = append(specs, scanShape{stage: stage, walk: walk}.kernel(&scan.Value{}))
		}
	}
	return append(specs, scanShape{stage: valuesStage, walk: "scan_quads"}.kernel(&scan.Value{}))
}

// scanSpecs lists scans of every shape, with a program that has each operation.
func scanSpecs() (specs []*device.Spec) {
	var program expr.Program
	for op := expr.Constant; op <= expr.Where; op++ {
		program = append(program, expr.Step{Op: op})
	}
	for _, stage := range append(scanStages[:], "scan_moments64") {
		specs = append(specs, scanShape{stage, "scan_quads", false}.kernel(&scan.Value{}))
		for _, v := range []scan.Value{{}, {Program: program, Mask: program}, {Mask: program}} {
			specs = append(specs, scanShape{stage, "scan_walk", true}.kernel(&v))
		}
	}
	return append(specs, scanShape{valuesStage, "scan_quads", false}.kernel(&scan.Value{}))
}
