// Package shift copies ranges of a device's heap, moved by an element or not at all.
package shift

import (
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/subband-dev/subband/gpu/internal/device"
	"github.com/subband-dev/subband/gpu/internal/execute"
	"github.com/subband-dev/subband/gpu/internal/logical"
	"github.com/subband-dev/subband/gpu/internal/pack"
)

const spanBytes = 16 << 10 // of a workgroup

type params struct {
	Bytes               uint32
	Shift               int32 // in bytes
	CarryLow, CarryHigh uint32
}

// Kernel does the copying.
var Kernel = sync.OnceValue(func() *device.Spec {
	declarations := pack.Struct[params]() + pack.Constants(map[string]uint32{"THREADS": 256, "SPAN_BYTES": spanBytes})
	return execute.LoneSpec("shift", declarations, device.Parameters, device.ReadWrite, device.ReadWrite, device.ReadWrite)
})

// Run copies size bytes from one allocation to another, step elements later, and zeroes the rest of the last
// word. The element that is left empty gets carry, which has at most 8 bytes. The step is -1, 0 or 1.
func Run(s *logical.Session, to, from device.Range, size int64, step int, carry []byte) error {
	kernel, err := s.Device.Kernel(Kernel())
	if err != nil {
		return err
	}
	var words [8]byte
	copy(words[:], carry)
	workgroups := int((size + spanBytes - 1) / spanBytes)
	return s.Workspace.RunErrand(execute.HeapSubmission{
		Tables: pack.View[byte]([]params{{
			Bytes: uint32(size), Shift: int32(step * len(carry)),
			CarryLow: binary.LittleEndian.Uint32(words[:]), CarryHigh: binary.LittleEndian.Uint32(words[4:]),
		}}),
		ResultBytes: 4,
		Record: func(commands *device.Commands, tables, results device.Range) {
			commands.Dispatch(kernel, workgroups, tables.Slice(0, device.ParameterBytes), from, to, results)
		},
		Read: func(results []byte) error {
			if ran := int(binary.LittleEndian.Uint32(results)); ran != workgroups {
				return fmt.Errorf("%d of %d workgroups ran", ran, workgroups)
			}
			return nil
		},
	})
}
