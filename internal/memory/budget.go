// Package memory divides the host's memory between its uses, and lends it out. Every large allocation is claimed
// from one share of the budget before it is made.
package memory

import (
	"cmp"
	"context"

	"github.com/subband-dev/subband/internal/fault"
)

// Budget is the bytes of each share. Together they are at most fifteen sixteenths of the memory that was divided;
// the rest is for garbage and for the GPU's driver.
type Budget struct {
	Requests int64 // the buffers of the requests in progress
	Results  int64 // decoded pixels, and whatever else is too large for Small
	Small    int64 // tiles, pages of rows and small results, which must not queue behind large ones
	Working  int64 // the CPU backend's coefficients, and the samples that its scans read
	Caches   int64 // indexes and prepared executions
	Cells    int64 // taken twice: by the large pieces that the host has decompressed, and by those in use
	Devices  int64 // the adapters whose memory is the host's, and the arrays that are spilled from any adapter
}

// Divide sets the shares that are not yet set, from the memory that the process may take.
// Each has a ceiling beyond which more does not help, but for that of the devices, which is half of what the others leave.
func (b *Budget) Divide(total int64) {
	b.Requests = cmp.Or(b.Requests, min(total/8, 1<<30))
	b.Results = cmp.Or(b.Results, min(total/4, 4<<30))
	b.Small = cmp.Or(b.Small, min(total/16, 1<<30))
	b.Working = cmp.Or(b.Working, min(total/16*3, 1536<<20))
	b.Caches = cmp.Or(b.Caches, min(total/8, 1<<30))
	b.Cells = cmp.Or(b.Cells, min(total/16, 1<<30))
	left := total - b.Requests - b.Results - b.Small - b.Working - b.Caches - 2*b.Cells
	b.Devices = cmp.Or(b.Devices, max(left/2, total/16))
}

// Pools lend the shares that requests claim from. The CPU backend and the caches keep within theirs by themselves.
//
// To rule out deadlock, whoever holds a claim on Small or Large waits for no other on either, nor for one on zones or plans.
// Zones are claimed before plans.
type Pools struct {
	// These admit requests. Each kind has its own, so that viewers work through a flood of uploads.
	Uploads, Reads, Listings *Pool
	// Pixels are held for as long as a client takes to read them, and so are kept apart. What finds no room here is spilled.
	Pixels       *Pool
	Small, Large *Pool
	// Zones are read and parsed before the size of their results is known. Waiting clients and jobs have a pool each.
	Zones, JobZones *Pool
	// Plans of many bands or frames are made before the size of their results is known, and likewise have a pool each.
	Plans, JobPlans *Pool
	// Indexes are built to check a file's packets. Whoever holds a claim on it waits for no other, so anyone may wait for one.
	Indexes *Pool
}

// NewPools returns empty pools for a budget that has been divided.
func NewPools(b Budget) *Pools {
	return &Pools{
		Uploads:  NewPool(b.Requests/2, fault.RequestMemory),
		Reads:    NewPool(b.Requests/4, fault.RequestMemory),
		Listings: NewPool(b.Requests/4, fault.RequestMemory),
		Pixels:   NewPool(b.Results/4, fault.PixelMemory),
		Large:    NewPool(b.Results/16*10, fault.PixelMemory),
		Zones:    NewPool(b.Results/32, fault.PixelMemory),
		JobZones: NewPool(b.Results/32, fault.PixelMemory),
		Plans:    NewPool(b.Results/64, fault.PixelMemory),
		JobPlans: NewPool(b.Results/64, fault.PixelMemory),
		Indexes:  NewPool(b.Results/32, fault.PixelMemory),
		Small:    NewPool(b.Small, fault.Memory),
	}
}

// For is the pool that a waiting client's claim of this size goes to.
func (p *Pools) For(bytes int64) *Pool {
	if bytes <= p.Small.Size()/4 {
		return p.Small
	}
	return p.Large
}

// ClaimZones claims from pool what zones of so much text take, as they are read and parsed.
// A little text claims nothing, and so never queues behind a lot.
func ClaimZones(ctx context.Context, pool *Pool, textBytes int64) (release func(), err error) {
	const little, copies = 32 << 10, 6
	if textBytes <= little {
		textBytes = 0
	}
	return pool.ClaimUpTo(ctx, copies*textBytes)
}

// ByName lists the pools.
func (p *Pools) ByName() map[string]*Pool {
	return map[string]*Pool{"uploads": p.Uploads, "reads": p.Reads, "listings": p.Listings, "pixels": p.Pixels, "small": p.Small, "large": p.Large,
		"zones": p.Zones, "job_zones": p.JobZones, "plans": p.Plans, "job_plans": p.JobPlans, "indexes": p.Indexes}
}
