//go:build !cgo

package optional

import "github.com/subband-dev/subband/internal/engine/backend"

// New returns a backend that refuses all work.
func New(Config) backend.Backend { return backend.Absent{} }

// Adapters says why there are none.
func Adapters(Config) ([]backend.Adapter, error) { return nil, backend.ErrAbsent }
