package server

import (
	"crypto/tls"
	"log/slog"
	"time"

	"github.com/subband-dev/subband/api"
	"github.com/subband-dev/subband/gpu/optional"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/storage/bucket"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/jobs"
)

// Role is the part that a node plays in a cluster.
type Role string

// The roles.
const (
	All    Role = "all"
	API    Role = "api"    // answers clients, and leaves jobs to the others
	Worker Role = "worker" // runs jobs, and serves only probes and metrics
)

// Place is a folder or a bucket. The zero value is neither.
type Place struct {
	Folder string
	Bucket *bucket.Location
}

// Config holds the settings of a server.
type Config struct {
	Data        string // holds whichever of the next two is not given, and files on their way to a bucket
	DatabaseURL string
	Blobs       Place
	ImportRoots []intake.Location

	Role    Role
	Backend engine.Backend
	TLS     *tls.Config // nil serves plain HTTP
	api.Access
	api.Limits
	MaxQueuedItems int64
	Memory         memory.Budget
	Keep           jobs.Retention
	Engine         engine.Config
	GPU            optional.Config

	Version string
	Logger  *slog.Logger
}

// Defaults has all but the places, the logger and what Share sets.
func Defaults() Config {
	return Config{Role: All, Backend: engine.Auto, MaxQueuedItems: 10_000_000, Limits: api.Limits{
		MaxUploadBytes: 16 << 30, // admits the largest slides
		MaxItems:       1_000_000,
		MaxRequestTime: time.Hour,
		ClientTimeout:  time.Minute,
	}}
}

// Share divides the memory that the process may take between the budgets that are not set.
func (c *Config) Share(total int64) {
	c.Memory.Divide(total)
	c.Engine.HostCacheBytes, c.Engine.WorkingBytes, c.Engine.CellBytes = c.Memory.Caches, c.Memory.Working, c.Memory.Cells
	c.GPU.HostBytes = c.Memory.Devices
}
