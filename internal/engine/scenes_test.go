package engine_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/subband-dev/subband/gpu"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/analysis"
	"github.com/subband-dev/subband/internal/storage/source"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

var quiet = slog.New(slog.DiscardHandler)

// The tests share one engine where they can, as a software adapter is slow to compile kernels.
var sharedEngine = sync.OnceValue(func() *engine.Engine { return engine.New(engine.Config{GPU: gpu.New(gpu.Config{Logger: quiet})}) })

// asker puts questions to one backend.
type asker struct {
	*testing.T
	engine  *engine.Engine
	backend engine.Backend
}

func onCPU(t *testing.T) asker { return asker{t, sharedEngine(), engine.CPU} }

func onGPU(t *testing.T) asker {
	t.Helper()
	if len(sharedEngine().Devices()) == 1 {
		fixture.Need(t, "a Vulkan or Metal adapter", errors.New("none found"))
	}
	return asker{t, sharedEngine(), engine.GPU}
}

func onBoth(t *testing.T, test func(asker)) {
	t.Run("cpu", func(t *testing.T) { test(onCPU(t)) })
	t.Run("gpu", func(t *testing.T) { test(onGPU(t)) })
}

// with gives the asker an engine of its own.
func (a asker) with(config engine.Config) asker {
	a.engine = engine.New(config)
	a.Cleanup(a.engine.Close)
	return a
}

func (a asker) runAll(requests ...engine.Request) []engine.Result {
	for i := range requests {
		requests[i].Backend = a.backend
	}
	return a.engine.Run(a.Context(), a.engine.Prepare(requests...))
}

func (a asker) run(request engine.Request) engine.Result {
	a.Helper()
	r := a.runAll(request)[0]
	if r.Err != nil || r.Backend != a.backend && a.backend != engine.Auto {
		a.Fatalf("%s: backend %q, error %v", asJSON(request.Analysis), r.Backend, r.Err)
	}
	return r
}

func (a asker) statistics(in engine.Input, question string) analysis.Statistics {
	a.Helper()
	return a.run(engine.Request{Input: in, Analysis: questionOf(a, question)}).Aggregates.Statistics()
}

// expect checks that the JSON of a value holds each of the pieces.
func (a asker) expect(value any, pieces ...string) {
	a.Helper()
	for _, piece := range pieces {
		if text := asJSON(value); !strings.Contains(text, piece) {
			a.Errorf("%s lacks %s", text, piece)
		}
	}
}

func questionOf(t testing.TB, text string) (q *analysis.Options) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &q); err != nil {
		t.Fatal(err)
	}
	return q
}

func asJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func warns(r engine.Result, code string) bool {
	return slices.ContainsFunc(r.Warnings, func(w fault.Warning) bool { return w.Code == code })
}

func inputOf(data []byte) engine.Input {
	return engine.Input{ID: fmt.Sprintf("%x", sha256.Sum256(data)), Source: source.FromReaderAt(bytes.NewReader(data), int64(len(data)))}
}

// scene is a file, and the values that it is known to hold.
type scene struct {
	name string
	engine.Input
	width, height  int
	bands          [][]float64
	float32s, wide bool // wide samples have 64 bits
}

func codedScene(name string, file []byte, p *fixture.Picture) *scene {
	s := &scene{name: name, Input: inputOf(file), width: p.Width, height: p.Height}
	for _, band := range p.Bands {
		values := make([]float64, band.Width*band.Height)
		band.Values(0, 0, values)
		s.bands = append(s.bands, values)
	}
	return s
}

func committedScene(t testing.TB, name string) *scene {
	return codedScene(name, fixture.Read(t, name), fixture.Original(t, name))
}

// layout tells how an npy file is written.
type layout struct {
	descr                string // such as "<f4"
	width, height, bands int
	fortran              bool
	excess               int // bytes of header beyond the padding
}

func (l layout) file(samples any) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%d, %d, %d), }",
		l.descr, map[bool]string{false: "False", true: "True"}[l.fortran], l.height, l.width, l.bands)
	header += strings.Repeat(" ", 117-len(header)+l.excess) + "\n"
	var order binary.ByteOrder = binary.LittleEndian
	if l.descr[0] == '>' {
		order = binary.BigEndian
	}
	file, err := binary.Append(append([]byte{0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, byte(len(header)), 0}, header...), order, samples)
	if err != nil {
		panic(err)
	}
	return file
}

type sample interface {
	int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64 | float32 | float64
}

func arrayScene[T sample](l layout, value func(band, x, y int) T) *scene {
	s := &scene{name: fmt.Sprintf("%+v", l), width: l.width, height: l.height, bands: make([][]float64, l.bands)}
	s.float32s, s.wide = l.descr[1:] == "f4", l.descr[2] == '8'
	samples := make([]T, l.width*l.height*l.bands)
	for band := range s.bands {
		for i := range l.width * l.height {
			x, y := i%l.width, i/l.width
			at := i*l.bands + band
			if l.fortran {
				at = (band*l.width+x)*l.height + y
			}
			samples[at] = value(band, x, y)
			s.bands[band] = append(s.bands[band], float64(samples[at]))
		}
	}
	s.Input = inputOf(l.file(samples))
	return s
}

// rowOf is an array of one row.
func rowOf[T sample](descr string, values ...T) engine.Input {
	return inputOf(layout{descr: descr, width: len(values), height: 1, bands: 1}.file(values))
}

var nan, inf = math.NaN(), math.Inf(1)
