package server

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"time"

	"github.com/subband-dev/subband/api"
	"github.com/subband-dev/subband/gpu/optional"
	"github.com/subband-dev/subband/internal/engine"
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
	PixelMemory    int64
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

// Share sets the budgets that are not set, from the memory that the process may take. The rest
// is for the CPU backend's arenas and the garbage collector.
func (c *Config) Share(memory int64) {
	c.RequestMemory = cmp.Or(c.RequestMemory, min(memory/8, 1<<30))
	c.PixelMemory = cmp.Or(c.PixelMemory, min(memory/4, 2<<30))
	c.Engine.HostCacheBytes = cmp.Or(c.Engine.HostCacheBytes, min(memory/8, engine.DefaultHostCacheBytes))
	c.Engine.MaxPixelBytes = cmp.Or(c.Engine.MaxPixelBytes, min(memory/3, engine.DefaultMaxPixelBytes))
}
