package main

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/devicetest"
	"github.com/subband-dev/subband/shaders"
)

func TestEveryShaderIsInAListedKernel(t *testing.T) {
	specs := kernels()
	names, _ := fs.Glob(shaders.Files, "*.wgsl")
	for _, name := range names {
		text, err := shaders.Files.ReadFile(name)
		if err != nil || !slices.ContainsFunc(specs, func(s *device.Spec) bool { return strings.Contains(s.WGSL, string(text)) }) {
			t.Errorf("%s is in none of the %d kernels (error %v)", name, len(specs), err)
		}
	}
}

// A device is opened with the default limits and no features, so compiling on it is the check.
func TestKernelsKeepWithinDefaultLimitsWithoutF64(t *testing.T) {
	d := devicetest.Open(t, device.Faults{})
	for _, spec := range kernels() {
		if _, err := d.Kernel(spec); err != nil {
			t.Error(err)
		}
	}
	for main, refused := range map[string]bool{
		"@workgroup_size(256) fn main() { word = u32(f32(word) * 3.0); }": false,
		"@workgroup_size(257) fn main() { word = u32(f32(word) * 3.0); }": true,
		"@workgroup_size(256) fn main() { word = u32(f64(word) * 3.0); }": true,
	} {
		_, err := d.Kernel(&device.Spec{
			Name: main, Entry: "main", Bindings: []device.Access{device.ReadWrite},
			WGSL: "@group(0) @binding(0) var<storage, read_write> word: u32; @compute " + main,
		})
		if (err != nil) != refused {
			t.Errorf("%s gave %v", main, err)
		}
	}
}

func TestWorkgroupMemoryIsCountedWithItsPadding(t *testing.T) {
	const structs = "struct S {\n    a: f32,\n    b: vec3<u32>,\n    c: array<vec2<f32>, 15>,\n}\n"
	for variables, want := range map[string]int{
		"var<private> p: S;": 0,
		"var<workgroup> a: atomic<u32>;\nvar<workgroup> b: S;":   16 + 160,
		"var<workgroup> a: array<array<vec3<f32>, 3>, 5>;":       240,
		"var<workgroup> a: array<S, 2>;\nvar<workgroup> b: u32;": 336,
	} {
		if got, err := workgroupBytes(structs + variables); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", variables, got, err, want)
		}
	}
	if _, err := workgroupBytes("var<workgroup> a: mat2x2<f32>;"); err == nil {
		t.Error("a type of unknown size passed")
	}
}
