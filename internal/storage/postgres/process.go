package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// exitPatience is how long Postgres gets to write its last checkpoint.
	exitPatience = time.Minute
	longestLog   = 16 << 20
)

// run runs one of the installation's programs to its end, or interrupts it when ctx ends.
// It first calls prepare, at a time when no Postgres process of ours is left in the folder.
func (s *Server) run(ctx context.Context, prepare func() error, program string, args ...string) error {
	folder, err := s.lockFolder(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	if err := prepare(); err != nil {
		return err
	}
	log, start, err := s.openLog()
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.CommandContext(ctx, filepath.Join(s.programs.folder, program), args...)
	cmd.Dir, cmd.Env = "/", environment()
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{folder}
	// In a group of its own it misses the terminal's Ctrl-C, and stays until we have drained.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner, Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) }
	cmd.WaitDelay = exitPatience
	if err := runTethered(cmd); err != nil {
		return fmt.Errorf("%s in %s: %w\n%s", program, s.dir, err, logTail(log, start))
	}
	return nil
}

// lockFolder returns the server's folder, open and locked. Every Postgres process inherits the
// descriptor, so the lock comes free exactly when the last of them has gone.
func (s *Server) lockFolder(ctx context.Context) (*os.File, error) {
	folder, err := os.Open(s.dir)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, exitPatience, fmt.Errorf(
		"an earlier Postgres is still running in %s: stop the process named in %s/postmaster.pid there", s.dir, clusterFolder))
	defer cancel()
	for {
		err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return folder, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(fmt.Errorf("locking %s: %w", s.dir, err), folder.Close())
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), folder.Close())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (s *Server) awaitVacancy(ctx context.Context) error {
	folder, err := s.lockFolder(ctx)
	if err != nil {
		return err
	}
	return folder.Close()
}

// environment leaves out our secrets and the PG variables meant for the user's other servers.
func environment() []string {
	kept := []string{"PATH", "TZ", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"}
	return append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(kept, name)
	}), "LC_ALL=C")
}

// openLog also returns where the new lines will begin.
func (s *Server) openLog() (*os.File, int64, error) {
	log, err := os.OpenFile(filepath.Join(s.dir, logFile), os.O_RDWR|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, 0, err
	}
	size, err := log.Seek(0, io.SeekEnd)
	if err == nil && size > longestLog {
		size, err = 0, log.Truncate(0)
	}
	if err != nil {
		return nil, 0, errors.Join(err, log.Close())
	}
	return log, size, nil
}

func logTail(log *os.File, start int64) string {
	end, err := log.Seek(0, io.SeekEnd)
	if err != nil || end < start {
		return ""
	}
	tail := make([]byte, min(end-start, 2000))
	n, _ := log.ReadAt(tail, end-int64(len(tail))) // A short read still helps.
	return strings.TrimSpace(string(tail[:n]))
}
