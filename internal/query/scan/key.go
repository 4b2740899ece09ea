package scan

import "github.com/subband-dev/subband/internal/format/array"

// Key is an unsigned number that sorts as the value that it stands for, so that masks, histograms and
// percentiles need only integer comparisons. A 32-bit domain's keys are below 2^32.
//
//	signed:    the value, with the top bit flipped
//	unsigned:  the value
//	float:     the bits, all flipped if negative and otherwise only the top one; -0 is taken as +0
type Key uint64

// Domain tells what keys stand for.
type Domain uint8

// Coded samples are Int32.
const (
	Int32 Domain = iota
	Uint32
	Float32
	Int64
	Uint64
	Float64
)

// DomainOf returns the domain of an array's samples.
func DomainOf(t array.Type) Domain {
	return [...]Domain{
		array.Uint32: Uint32, array.Float16: Float32, array.Float32: Float32,
		array.Int64: Int64, array.Uint64: Uint64, array.Float64: Float64,
	}[t]
}

// Bits is the width of the domain's keys.
func (d Domain) Bits() int {
	if d >= Int64 {
		return 64
	}
	return 32
}

// Domain is that of one of the scan's values.
func (s *Scan) Domain(value int) Domain {
	if v := &s.Values[value]; v.Program == nil {
		return s.Inputs[v.Input].Domain
	}
	return Float32
}
