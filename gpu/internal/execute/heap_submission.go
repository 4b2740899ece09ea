package execute

import (
	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/mem"
	"github.com/subband-dev/subband/gpu/internal/pack"
	"github.com/subband-dev/subband/shaders"
)

// transfer is the staging buffers of a download or a HeapSubmission.
type transfer struct{ upload, download mem.Reused }

func (w *Workspace) newTransfer() transfer {
	return transfer{
		upload:   w.reused(device.Upload, w.shares.Tables, "a kernel's tables"),
		download: w.reused(device.Download, max(w.shares.Slab, w.shares.Tables), "a download"),
	}
}

// Download lends read a copy of a range of the heap, as it is after all commands submitted so far.
// The device goes on with other work meanwhile.
func (w *Workspace) Download(from device.Range, read func(data []byte) error) error {
	t := w.transfers.take(w.newTransfer)
	defer w.transfers.give(t)
	staging, err := t.download.Get(from.Size)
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

// RunOnHeap runs h and waits for it.
func (w *Workspace) RunOnHeap(h HeapSubmission) error {
	t := w.transfers.take(w.newTransfer)
	defer w.transfers.give(t)
	staged, data, err := t.upload.Mapped(int64(len(h.Tables)))
	if err != nil {
		return err
	}
	copy(data, h.Tables)
	download, err := t.download.Get(h.ResultBytes)
	if err != nil {
		return err
	}
	if err := w.submitOnHeap(h, staged.Whole().Slice(0, int64(len(h.Tables))), download.Whole()); err != nil {
		return err
	}
	if data, err = download.Map(); err != nil {
		return err
	}
	return h.Read(data[:h.ResultBytes])
}

func (w *Workspace) submitOnHeap(h HeapSubmission, staged, download device.Range) error {
	w.submitting.Lock()
	defer w.submitting.Unlock()
	tables, err := w.tables.Get(staged.Size)
	if err != nil {
		return err
	}
	results, err := w.results.Get(h.ResultBytes)
	if err != nil {
		return err
	}
	used := results.Whole().Slice(0, h.ResultBytes)
	var commands device.Commands
	commands.Copy(tables.Whole(), staged)
	commands.Clear(used)
	h.Record(&commands, tables.Whole(), results.Whole())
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
