// Package servertest runs the real service, on a real Postgres, inside a test.
//
// The tests of a package share one Postgres, which their TestMain must stop:
//
//	func TestMain(m *testing.M) { servertest.Main(m) }
package servertest

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"testing"

	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/server"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
)

// Config holds the server's flags. A zero is the default.
type Config struct {
	DeviceMemory   int64
	CacheMemory    int64
	MaxUploadBytes int64
	MaxSamples     int64
	MaxOutputBytes int64
	Backend        string
	Token          string
	CORSOrigins    []string
	ImportRoot     string
	Prefix         string

	// Adjust sets whatever has no field here.
	Adjust func(*server.Config)

	// A test that names these can look inside them, or share them between servers.
	DatabaseURL, BlobFolder string
}

// Main runs a package's tests, and then stops their Postgres.
func Main(m *testing.M) { postgrestest.Main(m) }

func (c Config) service(t testing.TB) server.Config {
	s := server.Defaults()
	s.DatabaseURL, s.Blobs.Folder = c.DatabaseURL, cmp.Or(c.BlobFolder, t.TempDir())
	if c.ImportRoot != "" {
		s.ImportRoots = []intake.Location{{Folder: c.ImportRoot}}
	}
	s.Backend = cmp.Or(engine.Backend(c.Backend), s.Backend)
	s.Token, s.CORSOrigins, s.Prefix = c.Token, c.CORSOrigins, c.Prefix
	s.MaxUploadBytes = cmp.Or(c.MaxUploadBytes, s.MaxUploadBytes)
	s.GPU.DeviceMemory, s.Memory.Caches = c.DeviceMemory, c.CacheMemory
	s.Engine = engine.Config{MaxPixelBytes: c.MaxOutputBytes}
	s.Engine.Limits.Samples = c.MaxSamples
	s.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	if c.Adjust != nil {
		c.Adjust(&s)
	}
	s.Share(16 << 30)
	return s
}

// Start returns the base URL, without the prefix, of a server that has an empty database, and that stops with the test.
func Start(t testing.TB, c Config) (baseURL string) {
	t.Helper()
	if c.DatabaseURL == "" {
		c.DatabaseURL = postgrestest.Database(t)
	}
	config := c.service(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- server.Run(ctx, listener, config) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections() // The server would wait for one that was never used.
		stop()
		if err := <-stopped; err != nil {
			t.Errorf("the server failed: %v", err)
		}
	})
	baseURL = "http://" + listener.Addr().String()
	response, err := http.Get(baseURL + "/readyz")
	if err != nil {
		t.Fatalf("the server did not start: %v", err)
	}
	if err := response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("/readyz: %s, %v", response.Status, err)
	}
	return baseURL
}
