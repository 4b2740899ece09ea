// Package server wires the parts into one running server.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/subband-dev/subband/api"
	"github.com/subband-dev/subband/internal/ask"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/memory"
	"github.com/subband-dev/subband/internal/server/catalog"
	"github.com/subband-dev/subband/internal/server/history"
	"github.com/subband-dev/subband/internal/server/metrics"
	"github.com/subband-dev/subband/internal/storage/intake"
	"github.com/subband-dev/subband/internal/storage/postgres"
	"github.com/subband-dev/subband/internal/storage/remote"
	"github.com/subband-dev/subband/jobs"
	"github.com/subband-dev/subband/store"
)

// drainLimit is how long requests and jobs get to finish when the server stops.
const drainLimit = 20 * time.Second

// Run serves on listener until ctx ends, and then stops in order. Clients that connect during
// start-up wait in the listener's queue.
func Run(ctx context.Context, listener net.Listener, c Config) (err error) {
	defer func() { _ = listener.Close() }() // Serving has closed it, if it began.
	fetched := remote.NewCache(c.Engine.HostCacheBytes / 4)
	roots, err := intake.OpenRoots(c.ImportRoots, fetched)
	if err != nil {
		return fmt.Errorf("opening an --import-root: %w", err)
	}
	defer roots.Close()
	if c.DatabaseURL == "" || c.Blobs == (Place{}) {
		lock, err := lockData(c.Data)
		if err != nil {
			return err
		}
		defer func() { _ = lock.Close() }()
	}
	c.Engine.GPU = c.startGPU()
	defer c.Engine.GPU.Close() // The engine does too, if it starts.
	blobs, err := c.openBlobs(ctx, fetched)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, blobs.Close()) }()
	roots.TempFolder = blobs.ScratchFolder()
	if c.DatabaseURL == "" {
		managed, err := postgres.Start(ctx, filepath.Join(c.Data, "postgres"), c.Logger)
		if err != nil {
			return err
		}
		defer managed.Stop()
		c.DatabaseURL = managed.URL("postgres")
	}
	s, err := store.Open(ctx, c.DatabaseURL, blobs)
	if err != nil {
		return err
	}
	defer s.Close()
	return work(ctx, listener, s, roots, c)
}

func work(ctx context.Context, listener net.Listener, s *store.Store, roots *intake.Roots, c Config) error {
	recorder, pools := history.New(), memory.NewPools(c.Memory)
	c.Engine.Observer, c.Engine.Limits.ClaimIndex = recorder, pools.ClaimIndex
	e := engine.New(c.Engine)
	defer e.Close()
	defer recorder.Start(s, e, c.Logger)()
	measures := metrics.New(e, s, pools, c.Version)
	service := ask.New(e, ask.Config{Backend: c.Backend, Memory: pools, TempFolder: s.Blobs().ScratchFolder(), Batches: 2})
	images := catalog.New(s, roots, e, service)
	runner, err := jobs.Start(ctx, s, images, service, jobs.Config{Logger: c.Logger, Memory: pools, LeaveJobs: c.Role == API,
		MaxQueuedItems: c.MaxQueuedItems, Keep: c.Keep, ItemSucceeded: recorder.CountItem,
		ItemFailed: func(code fault.Code) { measures.CountError(code); recorder.CountError(code) }})
	if err != nil {
		return err
	}
	err = serve(ctx, listener, c, api.Handler(api.Config{Store: s, Catalog: images, Runner: runner, Engine: e, Memory: pools, Metrics: measures, History: recorder, Logger: c.Logger,
		Backend: c.Backend, ImportRoots: roots, ProbesOnly: c.Role == Worker, Access: c.Access, Limits: c.Limits, Draining: ctx}))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainLimit/2)
	defer cancel()
	return errors.Join(err, runner.Stop(ctx))
}

func serve(ctx context.Context, listener net.Listener, c Config, handler http.Handler) error {
	requests, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: min(c.ClientTimeout, 30*time.Second),
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(c.Logger.Handler(), slog.LevelWarn),
	}
	scheme := "http://"
	if c.TLS != nil {
		scheme, listener = "https://", tls.NewListener(listener, c.TLS)
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	c.Logger.Info("ready", "url", scheme+listener.Addr().String()+c.Prefix, "role", c.Role, "version", c.Version)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	c.Logger.Info("stopping")
	drain, cancel := context.WithTimeout(requests, drainLimit)
	defer cancel()
	if server.Shutdown(drain) != nil {
		c.Logger.Warn("cutting off the requests that are still running")
		return server.Close()
	}
	return nil
}
