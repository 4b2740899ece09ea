package device

import (
	"cmp"
	"container/list"
	"fmt"

	"github.com/cogentcore/webgpu/wgpu"
)

// Access tells how a kernel uses one of its bindings.
type Access uint8

// Parameters is a uniform block of ParameterBytes, which each dispatch picks from its buffer.
const (
	Parameters Access = iota + 1
	ReadOnly
	ReadWrite
)

// ParameterBytes is the size and the alignment of a block of parameters.
const ParameterBytes = 256

// maxBindings is WebGPU's default limit on storage buffers, and one for the parameters.
const maxBindings = 9

// Spec describes a kernel.
type Spec struct {
	Name     string // equal names mean equal specs
	Label    string // shared by generated kernels of one kind
	WGSL     string
	Entry    string
	Bindings []Access // of group 0, by binding number; at most one is Parameters

	// Transient is for a kernel that a request generated: TrimKernels may drop it.
	Transient bool
}

// TimedAs is the name that the kernel's time is counted under.
func (s *Spec) TimedAs() string { return cmp.Or(s.Label, s.Name) }

// Kernel is a compiled Spec.
type Kernel struct {
	name, label string
	layout      *layout
	pipeline    *wgpu.ComputePipeline
	place       *list.Element // in Device.transient, if it is
}

type signature [maxBindings]Access

// layout is shared by kernels of one signature, which so share their bind groups too.
type layout struct {
	signature signature
	group     *wgpu.BindGroupLayout
	pipeline  *wgpu.PipelineLayout
}

func (l *layout) release() {
	l.pipeline.Release()
	l.group.Release()
}

// Kernel compiles spec the first time that its name is seen.
func (d *Device) Kernel(spec *Spec) (*Kernel, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.Broken(); err != nil {
		return nil, err
	}
	if kernel := d.kernels[spec.Name]; kernel != nil {
		if kernel.place != nil {
			d.transient.MoveToBack(kernel.place)
		}
		return kernel, nil
	}
	kernel, err := d.compile(spec)
	if err != nil {
		return nil, fmt.Errorf("compiling kernel %s: %w", spec.Name, err)
	}
	d.kernels[spec.Name] = kernel
	d.kernelCount.Add(1)
	if spec.Transient {
		kernel.place = d.transient.PushBack(kernel)
	}
	return kernel, nil
}

const maxTransientKernels = 256

// TrimKernels drops the least recently used transient kernels beyond a bound.
// No command that is yet to be submitted may hold one.
func (d *Device) TrimKernels() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.transient.Len() > maxTransientKernels {
		kernel := d.transient.Remove(d.transient.Front()).(*Kernel)
		delete(d.kernels, kernel.name)
		d.kernelCount.Add(-1)
		kernel.pipeline.Release()
	}
}

func (d *Device) compile(spec *Spec) (*Kernel, error) {
	l, err := d.layout(spec.Bindings)
	if err != nil {
		return nil, err
	}
	module, err := d.handle.CreateShaderModule(&wgpu.ShaderModuleDescriptor{
		Label: spec.Name, WGSLDescriptor: &wgpu.ShaderModuleWGSLDescriptor{Code: spec.WGSL},
	})
	if err != nil {
		return nil, err
	}
	defer module.Release()
	pipeline, err := d.handle.CreateComputePipeline(&wgpu.ComputePipelineDescriptor{
		Label: spec.Name, Layout: l.pipeline,
		Compute: wgpu.ProgrammableStageDescriptor{Module: module, EntryPoint: spec.Entry},
	})
	return &Kernel{name: spec.Name, label: spec.TimedAs(), layout: l, pipeline: pipeline}, err
}

func (d *Device) layout(bindings []Access) (*layout, error) {
	var key signature
	if copy(key[:], bindings) < len(bindings) {
		return nil, fmt.Errorf("%d bindings are more than %d", len(bindings), maxBindings)
	}
	if l := d.layouts[key]; l != nil {
		return l, nil
	}
	entries := make([]wgpu.BindGroupLayoutEntry, len(bindings))
	for i, access := range bindings {
		entries[i] = wgpu.BindGroupLayoutEntry{Binding: uint32(i), Visibility: wgpu.ShaderStageCompute, Buffer: bufferLayouts[access]}
	}
	group, err := d.handle.CreateBindGroupLayout(&wgpu.BindGroupLayoutDescriptor{Entries: entries})
	if err != nil {
		return nil, err
	}
	pipeline, err := d.handle.CreatePipelineLayout(&wgpu.PipelineLayoutDescriptor{BindGroupLayouts: []*wgpu.BindGroupLayout{group}})
	if err != nil {
		group.Release()
		return nil, err
	}
	d.layouts[key] = &layout{signature: key, group: group, pipeline: pipeline}
	return d.layouts[key], nil
}

var bufferLayouts = [...]wgpu.BufferBindingLayout{
	Parameters: {Type: wgpu.BufferBindingTypeUniform, HasDynamicOffset: true},
	ReadOnly:   {Type: wgpu.BufferBindingTypeReadOnlyStorage},
	ReadWrite:  {Type: wgpu.BufferBindingTypeStorage},
}
