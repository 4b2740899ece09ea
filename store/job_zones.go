package store

import (
	"context"
	"runtime"
	"sync"
	"weak"

	"github.com/subband-dev/subband/internal/query/zone"
)

// parsedZones finds the zones of a job that are still in memory, so that its submission and its chunks parse them once.
// It holds them weakly, and so takes nothing from the budget.
type parsedZones struct{ byJob sync.Map }

func (p *parsedZones) add(job string, zones *zone.Text) {
	pointer := weak.Make(zones)
	p.byJob.Store(job, pointer)
	runtime.AddCleanup(zones, func(job string) { p.byJob.CompareAndDelete(job, pointer) }, job)
}

func (p *parsedZones) find(job string) *zone.Text {
	if pointer, ok := p.byJob.Load(job); ok {
		return pointer.(weak.Pointer[zone.Text]).Value()
	}
	return nil
}

// Zones returns the zones in a job's options, which Job leaves out for their size.
func (s *Store) Zones(ctx context.Context, job string) (*zone.Text, error) {
	if zones := s.zones.find(job); zones != nil {
		return zones, nil
	}
	var text []byte
	if err := s.pool.QueryRow(ctx, "SELECT zones FROM jobs WHERE id = $1", job).Scan(&text); err != nil {
		return nil, err
	}
	zones := zone.NewText(text)
	s.zones.add(job, zones)
	return zones, nil
}
