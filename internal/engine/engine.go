package engine

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/engine/cpu"
	"github.com/subband-dev/subband/internal/engine/forecast"
	"github.com/subband-dev/subband/internal/engine/plan"
	"github.com/subband-dev/subband/internal/format/container"
	"github.com/subband-dev/subband/internal/parallel"
)

// Defaults for the zero values of Config.
const (
	DefaultHostCacheBytes = 1 << 30
	DefaultMaxPixelBytes  = 4 << 30
	defaultCellBytes      = 1 << 30
)

// Config's zero value gives the defaults, and no GPU.
type Config struct {
	// GPU becomes the engine's, which closes it.
	GPU backend.Backend
	// GPUOpening is the time that opening it adds to this process. Auto waits until the GPU would have saved that much.
	GPUOpening time.Duration

	HostCacheBytes int64 // half for files' indexes, and a quarter for each backend's plans
	WorkingBytes   int64 // of the CPU backend
	CellBytes      int64 // of the large cells that the host has decompressed, and as much again of those in use
	MaxPixelBytes  int64 // the largest decoded output
	Limits         container.Limits

	Observer Observer // or nil
}

// Engine is safe for concurrent use.
type Engine struct {
	config       Config
	indexes      *cache.Memo[indexKey, *container.File]
	indexedBytes atomic.Int64 // of all the files that were ever opened
	cells        *container.CellMemory
	gpu          backend.Backend
	cpu          *cpu.Backend

	hasHardware func() bool
	forecasts   *forecast.Forecaster
	counters    counters
}

// New returns an engine. No device is opened until work needs it.
func New(config Config) *Engine {
	config.HostCacheBytes = cmp.Or(config.HostCacheBytes, DefaultHostCacheBytes)
	config.MaxPixelBytes = cmp.Or(config.MaxPixelBytes, DefaultMaxPixelBytes)
	config.Observer = cmp.Or[Observer](config.Observer, noObserver{})
	quarter := max(config.HostCacheBytes/4, 1)
	gpu := cmp.Or[backend.Backend](config.GPU, backend.Absent{})
	return &Engine{
		config:    config,
		indexes:   cache.NewMemo[indexKey, *container.File](2 * quarter),
		cells:     container.NewCellMemory(cmp.Or(config.CellBytes, defaultCellBytes)),
		gpu:       gpu,
		cpu:       cpu.New(cpu.Config{CacheBytes: quarter, WorkingBytes: config.WorkingBytes}),
		forecasts: forecast.New(config.GPUOpening),
		hasHardware: sync.OnceValue(func() bool {
			return slices.ContainsFunc(gpu.Devices(), func(d Device) bool { return d.Kind == "gpu" })
		}),
	}
}

// Close finishes the work in hand and closes the devices.
func (e *Engine) Close() {
	e.gpu.Close()
	e.cpu.Close()
}

type indexKey struct {
	id    string
	hints container.Hints
}

func (e *Engine) open(in Input) (*container.File, error) {
	in.Hints.CellMemory = e.cells
	file, _, err := e.indexes.Get(indexKey{in.ID, in.Hints}, in.ID != "", func() (file *container.File, bytes int64, err error) {
		err = parallel.Guard(func() (err error) {
			if file, err = container.OpenAs(in.Source, e.config.Limits, in.Hints); err == nil {
				bytes = file.HostBytes()
				e.indexedBytes.Add(bytes)
			}
			return err
		})
		return file, bytes, err
	})
	return file, err
}

// openFor takes a cut-short file if either the hints or the options say so. It gives named bands their numbers.
func (e *Engine) openFor(in Input, options *plan.Options) (*container.File, error) {
	options.Partial = options.Partial || in.Hints.Partial
	in.Hints.Partial = options.Partial
	file, err := e.open(in)
	if err != nil {
		return nil, err
	}
	return file, options.NameBands(file)
}

// Inspect describes a file from its headers.
func (e *Engine) Inspect(in Input) (container.Info, error) {
	file, err := e.open(in)
	if err != nil {
		return container.Info{}, err
	}
	return file.Info(), nil
}

// Limits bounds what a file may claim.
func (e *Engine) Limits() container.Limits { return e.config.Limits }

// Verify is Inspect after reading every packet header too.
func (e *Engine) Verify(in Input) (container.Info, error) {
	file, err := e.open(in)
	if err != nil {
		return container.Info{}, err
	}
	if err := parallel.Guard(func() error { return file.Verify(in.Source) }); err != nil {
		return container.Info{}, err
	}
	return file.Info(), nil
}

// Select checks options against a file, without decoding it.
func (e *Engine) Select(in Input, options plan.Options) (*plan.Selection, error) {
	file, err := e.openFor(in, &options)
	if err != nil {
		return nil, err
	}
	return plan.Select(file, options)
}

// Forget drops a file's index and prepared executions.
func (e *Engine) Forget(id string) { e.forget(func(other string) bool { return other == id }) }

// ForgetAll empties every cache.
func (e *Engine) ForgetAll() { e.forget(func(string) bool { return true }) }

func (e *Engine) forget(match func(id string) bool) {
	e.indexes.Forget(func(k indexKey) bool { return match(k.id) })
	e.cpu.Forget(match)
	e.gpu.Forget(match)
}

// Device describes a place where work runs.
type Device = backend.Device

// Devices lists the adapters in use, and then the CPU.
func (e *Engine) Devices() []Device { return append(e.gpu.Devices(), e.cpu.Devices()...) }
