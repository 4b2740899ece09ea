package gpu

import (
	"context"

	"github.com/subband-dev/subband/internal/engine/backend"
	"github.com/subband-dev/subband/internal/query/scan"
)

// Scan is ScanAll for one. What scans give is tested in package engine, against a reference.
func (p *Pool) Scan(ctx context.Context, s *scan.Scan) (backend.Result, error) {
	result := p.ScanAll(ctx, []*scan.Scan{s})[0]
	return result, result.Err
}
