package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/reduce"
)

// kernels lists each kernel once, as it is assembled for a device.
func kernels() []*device.Spec {
	specs := append(execute.Specs(), reduce.Floats(), reduce.Copy())
	slices.SortFunc(specs, func(a, b *device.Spec) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(specs, func(a, b *device.Spec) bool { return a.Name == b.Name })
}

func translateAll() error {
	dir, err := os.MkdirTemp("", "subband-msl-")
	if err != nil {
		return err
	}
	var errs []error
	specs, most := kernels(), 0
	for _, spec := range specs {
		bytes, err := translate(spec, dir)
		if err != nil {
			errs = append(errs, fmt.Errorf("kernel %s: %w", spec.Name, err))
		}
		most = max(most, bytes)
	}
	if len(errs) > 0 {
		return errors.Join(append(errs, fmt.Errorf("the assembled sources are in %s", dir))...)
	}
	fmt.Printf("%d kernels translate to MSL, with at most %d of %d bytes of workgroup memory\n", len(specs), most, workgroupLimit)
	return os.RemoveAll(dir)
}

// WebGPU's default, which our release of wgpu does not enforce.
const workgroupLimit = 16384

// translate writes the kernel's MSL to dir, and returns the workgroup memory that it takes.
func translate(spec *device.Spec, dir string) (int, error) {
	base := filepath.Join(dir, spec.Name)
	if err := os.WriteFile(base+".wgsl", []byte(spec.WGSL), 0o600); err != nil {
		return 0, err
	}
	// Having no capabilities rules out f64. Every macOS that Go supports has Metal 2.4.
	naga := exec.Command("naga", "--capabilities", "none", "--metal-version", "2.4", "--compact", "--entry-point", spec.Entry,
		"--index-bounds-check-policy", "Restrict", base+".wgsl", base+".metal", base+".plain.wgsl")
	if output, err := naga.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w\n%s", err, output)
	}
	msl, mslErr := os.ReadFile(base + ".metal")
	plain, plainErr := os.ReadFile(base + ".plain.wgsl")
	if err := errors.Join(mslErr, plainErr); err != nil {
		return 0, err
	}
	if !strings.Contains(string(msl), "kernel void") { // naga leaves out an entry point that it cannot translate
		return 0, errors.New("its MSL has no entry point")
	}
	bytes, err := workgroupBytes(string(plain))
	if bytes > workgroupLimit {
		return 0, fmt.Errorf("it takes %d bytes of workgroup memory, and WebGPU promises %d", bytes, workgroupLimit)
	}
	return bytes, err
}
