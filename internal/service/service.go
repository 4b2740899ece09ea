// Package service wires the parts into one running server.
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/subband-dev/subband/api"
	"github.com/subband-dev/subband/internal/blob"
	"github.com/subband-dev/subband/internal/engine"
	"github.com/subband-dev/subband/internal/intake"
	"github.com/subband-dev/subband/internal/postgres"
	"github.com/subband-dev/subband/jobs"
	"github.com/subband-dev/subband/store"
)

// drainLimit is how long requests get to finish when the server stops, and then jobs too.
const drainLimit = 15 * time.Second

// DefaultMaxUploadBytes admits the largest slides.
const DefaultMaxUploadBytes = 16 << 30

// Config holds the settings of a server.
type Config struct {
	Data        string // holds whichever of the next two is not given
	DatabaseURL string
	BlobFolder  string

	Backend        engine.Backend
	Token          string
	CORSOrigins    []string
	MaxUploadBytes int64
	ImportRoot     string
	Engine         engine.Config
	Logger         *slog.Logger
}

// Run serves on listener until ctx ends, and then stops in order. Clients that connect during
// start-up wait in the listener's queue.
func Run(ctx context.Context, listener net.Listener, c Config) (err error) {
	defer func() { _ = listener.Close() }() // Serving has closed it, if it began.
	var imports intake.Root
	if c.ImportRoot != "" {
		folder, err := intake.OpenFolder(c.ImportRoot)
		if err != nil {
			return fmt.Errorf("--import-root must be a folder: %w", err)
		}
		defer func() { _ = folder.Close() }()
		imports = folder
	}
	if c.DatabaseURL == "" || c.BlobFolder == "" {
		lock, err := lockData(c.Data)
		if err != nil {
			return err
		}
		defer func() { _ = lock.Close() }()
	}
	if c.BlobFolder == "" {
		c.BlobFolder = filepath.Join(c.Data, "blobs")
	}
	blobs, err := blob.Open(c.BlobFolder)
	if err != nil {
		return fmt.Errorf("opening the blob folder: %w", err)
	}
	defer func() { err = errors.Join(err, blobs.Close()) }()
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
	return work(ctx, listener, s, imports, c)
}

func work(ctx context.Context, listener net.Listener, s *store.Store, imports intake.Root, c Config) error {
	c.Engine.Logger = c.Logger
	e := engine.New(c.Engine)
	defer e.Close()
	runner, err := jobs.Start(ctx, s, e, jobs.Config{Backend: c.Backend, Logger: c.Logger, PixelBytes: 2 << 30, MaxQueuedItems: 10_000_000})
	if err != nil {
		return err
	}
	err = serve(ctx, listener, c.Logger, api.Handler(api.Config{Store: s, Runner: runner, Engine: e, Logger: c.Logger,
		Backend: c.Backend, CORSOrigins: c.CORSOrigins,
		MaxItems: 1_000_000, Token: c.Token, MaxUploadBytes: c.MaxUploadBytes, ImportRoot: imports, Draining: ctx}))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainLimit)
	defer cancel()
	return errors.Join(err, runner.Stop(ctx))
}

func serve(ctx context.Context, listener net.Listener, logger *slog.Logger, handler http.Handler) error {
	requests, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	logger.Info("ready", "url", "http://"+listener.Addr().String())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	logger.Info("stopping")
	drain, cancel := context.WithTimeout(requests, drainLimit)
	defer cancel()
	if server.Shutdown(drain) != nil {
		logger.Warn("cutting off the requests that are still running")
		return server.Close()
	}
	return nil
}

// lockData claims the data folder for as long as the file stays open, and no longer than the process lives.
func lockData(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the data folder (choose another with --data): %w", err)
	}
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening the data folder (choose another with --data): %w", err)
	}
	// A server that was killed a moment ago may not be quite gone.
	for range 20 {
		if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("another server is already using the data folder %s: stop it, or give this one its own --data", dir)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}
