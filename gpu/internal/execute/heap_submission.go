package execute

import (
	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/shaders"
)

// courier is the staging of a download or an errand.
type courier struct{ upload, download mem.Reused }

func (w *Workspace) newCourier() courier {
	return courier{
		upload:   w.reused(device.Upload, w.shares.Tables, "a kernel's tables"),
		download: w.reused(device.Download, max(w.shares.Slab, w.shares.Tables), "a download"),
	}
}

// Download lends read a copy of a range of the heap, as it is after all commands submitted so far.
// The device goes on with other work meanwhile.
func (w *Workspace) Download(from device.Range, read func(data []byte) error) error {
	c := w.couriers.take(w.newCourier)
	defer w.couriers.give(c)
	staging, err := c.download.Get(from.Size)
	if err != nil {
		return err
	}
	var commands device.Commands
	commands.Copy(staging.Whole(), from)
	if err := w.device.Submit(&commands); err != nil {
		return err
	}
	data, err := staging.Map()
	if err != nil {
		return err
	}
	return read(data[:from.Size])
}

// HeapSubmission is one submission of kernels that work on the heap and need no arena.
type HeapSubmission struct {
	Tables      []byte // their parameters and tasks
	ResultBytes int64

	// Record lists the dispatches. It is given whole buffers: Tables, and results that are zero.
	Record func(commands *device.Commands, tables, results device.Range)
	Read   func(results []byte) error
}

// RunErrand runs e and waits for it.
func (w *Workspace) RunErrand(e HeapSubmission) error {
	c := w.couriers.take(w.newCourier)
	defer w.couriers.give(c)
	staged, data, err := c.upload.Mapped(int64(len(e.Tables)))
	if err != nil {
		return err
	}
	copy(data, e.Tables)
	download, err := c.download.Get(e.ResultBytes)
	if err != nil {
		return err
	}
	if err := w.submitErrand(e, staged.Whole().Slice(0, int64(len(e.Tables))), download.Whole()); err != nil {
		return err
	}
	if data, err = download.Map(); err != nil {
		return err
	}
	return e.Read(data[:e.ResultBytes])
}

func (w *Workspace) submitErrand(e HeapSubmission, staged, download device.Range) error {
	w.submitting.Lock()
	defer w.submitting.Unlock()
	tables, err := w.tables.Get(staged.Size)
	if err != nil {
		return err
	}
	results, err := w.results.Get(e.ResultBytes)
	if err != nil {
		return err
	}
	used := results.Whole().Slice(0, e.ResultBytes)
	var commands device.Commands
	commands.Copy(tables.Whole(), staged)
	commands.Clear(used)
	e.Record(&commands, tables.Whole(), results.Whole())
	commands.Copy(download, used)
	return w.device.Submit(&commands)
}

// LoneSpec describes a kernel that is one file, named as the kernel is, after some declarations.
func LoneSpec(name, declarations string, bindings ...device.Access) *device.Spec {
	text, err := shaders.Files.ReadFile(name + ".wgsl")
	if err != nil {
		panic(err) // the files are embedded
	}
	declarations += pack.Constants(map[string]uint32{"DISPATCH_ROW": device.DispatchRow})
	return &device.Spec{Name: name, WGSL: declarations + string(text), Entry: "main", Bindings: bindings}
}
