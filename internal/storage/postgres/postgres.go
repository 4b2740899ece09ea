// Package postgres runs a private PostgreSQL server, from installed programs, for as long as this process lives.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// What the server's folder holds, beside the socket.
const (
	clusterFolder = "data"
	scratchFolder = "data.new"
	logFile       = "log"
)

const (
	superuser = "subband"
	port      = "5432" // only names the socket
)

// Server is a running Postgres that listens on a socket in its own folder and nowhere else.
type Server struct {
	dir      string
	alias    alias
	owner    *syscall.Credential
	programs installation
	logger   *slog.Logger

	stop    context.CancelFunc
	stopped chan struct{}
}

// An alias is a short path to the server's folder, for this process and for Postgres.
type alias struct {
	ours, theirs string
	release      func() error
}

// Start runs the server kept in dir, which it creates if need be. No other process may be using dir.
func Start(ctx context.Context, dir string, logger *slog.Logger) (*Server, error) {
	s, err := prepare(ctx, dir, logger)
	if err != nil {
		return nil, err
	}
	// An earlier server that is on its way out must not be taken for the new one.
	if err := s.awaitVacancy(ctx); err != nil {
		return nil, errors.Join(err, s.alias.release())
	}
	var life context.Context
	life, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	exits := make(chan error, 1)
	go s.supervise(life, exits)
	if err := s.awaitConnections(ctx, exits); err != nil {
		s.Stop()
		return nil, err
	}
	logger.Info("managed Postgres is up", "version", s.programs.major, "folder", s.dir)
	return s, nil
}

func prepare(ctx context.Context, dir string, logger *slog.Logger) (s *Server, err error) {
	s = &Server{logger: logger, stopped: make(chan struct{})}
	if s.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	// The folder's mode is all that guards the socket.
	if err := os.Chmod(s.dir, 0o700); err != nil {
		return nil, err
	}
	if s.owner, err = claim(s.dir); err != nil {
		return nil, err
	}
	major, err := s.clusterVersion()
	if err != nil {
		return nil, err
	}
	if s.programs, err = findInstallation(ctx, candidateFolders(), major, s.owner); err != nil {
		return nil, err
	}
	if s.alias, err = newAlias(s.dir); err != nil {
		return nil, err
	}
	if major == 0 {
		if err := s.createCluster(ctx); err != nil {
			return nil, errors.Join(err, s.alias.release())
		}
	}
	return s, nil
}

// URL connects this process, and no other, to the named database. "postgres" always exists.
func (s *Server) URL(database string) string {
	// Spelling everything out keeps the user's PGPORT and its kin away.
	query := url.Values{"host": {s.alias.ours}, "port": {port}, "user": {superuser}, "sslmode": {"disable"}}
	return "postgres:///" + database + "?" + query.Encode()
}

// Stop shuts the server down and waits for it.
func (s *Server) Stop() {
	s.stop()
	<-s.stopped
	if err := s.alias.release(); err != nil {
		s.logger.Warn("releasing the Postgres folder", "error", err)
	}
}

// clusterVersion is the major version that made the data, or 0 when there is none yet.
func (s *Server) clusterVersion() (int, error) {
	text, err := os.ReadFile(filepath.Join(s.dir, clusterFolder, "PG_VERSION"))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

// createCluster works aside and renames, so that an interrupted first start leaves no half cluster.
func (s *Server) createCluster(ctx context.Context) error {
	s.logger.Info("creating the database", "folder", s.dir)
	scratch := filepath.Join(s.dir, scratchFolder)
	err := s.run(ctx, func() error { return s.makeEmpty(scratch) }, "initdb",
		"--pgdata", s.alias.theirs+"/"+scratchFolder, "--username", superuser,
		"--auth", "trust", "--encoding", "UTF8", "--locale", "C")
	if err != nil {
		return err
	}
	if err := os.Rename(scratch, filepath.Join(s.dir, clusterFolder)); err != nil {
		return err
	}
	folder, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (s *Server) makeEmpty(path string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil || s.owner == nil {
		return err
	}
	return os.Lchown(path, int(s.owner.Uid), int(s.owner.Gid))
}

// supervise keeps Postgres running until ctx ends, and offers each exit to exits.
func (s *Server) supervise(ctx context.Context, exits chan<- error) {
	defer close(s.stopped)
	for {
		err := s.run(ctx, s.clearStaleLocks, "postgres", "-D", s.alias.theirs+"/"+clusterFolder, "-p", port,
			"-c", "listen_addresses=", "-c", "unix_socket_directories="+s.alias.theirs, "-c", "jit=off")
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			err = errors.New("postgres was told to stop")
		}
		select {
		case exits <- err:
		default:
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			s.logger.Error("restarting the managed Postgres", "error", err)
		}
	}
}

// clearStaleLocks removes the lock files of a killed Postgres of ours, which a reused or unreaped
// process id would make look alive. Those of a server started by hand stay.
func (s *Server) clearStaleLocks() error {
	for _, name := range []string{clusterFolder + "/postmaster.pid", ".s.PGSQL." + port + ".lock"} {
		path := filepath.Join(s.dir, name)
		text, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		// The second line is the cluster's path.
		if _, rest, _ := strings.Cut(string(text), "\n"); len(text) == 0 || strings.HasPrefix(rest, aliasPrefix) {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitConnections has no deadline of its own: recovery takes as long as the write-ahead log is.
func (s *Server) awaitConnections(ctx context.Context, exits <-chan error) error {
	config, err := pgconn.ParseConfig(s.URL("postgres"))
	if err != nil {
		return err
	}
	for {
		conn, err := pgconn.ConnectConfig(ctx, config)
		if err == nil {
			return conn.Close(ctx)
		}
		// Class 57 is "starting up" or "shutting down"; other refusals do not pass.
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !strings.HasPrefix(refusal.Code, "57") {
			return fmt.Errorf("connecting to the managed Postgres: %w", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-exits:
			return err
		case <-time.After(10 * time.Millisecond):
		}
	}
}
