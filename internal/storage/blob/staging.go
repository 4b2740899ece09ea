package blob

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/subband-dev/subband/internal/memory"
)

const stagingFolder = "staging"

// staging is this process's folder of unfinished files, which is locked while the process lives.
type staging struct{ *os.File }

func openStaging(parent string) (*staging, error) {
	// This lock keeps a sweep away from a folder that is made but not locked yet.
	all, err := lock(parent, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = all.Close() }()
	if err := removeUnlocked(parent, ""); err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, err
	}
	own, err := lock(path, syscall.LOCK_NB)
	return &staging{own}, err
}

func (s *staging) sweep() error {
	all, err := lock(filepath.Dir(s.Name()), syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil // Its holder sweeps.
	} else if err != nil {
		return err
	}
	return errors.Join(removeUnlocked(all.Name(), filepath.Base(s.Name())), all.Close())
}

func lock(path string, flags int) (*os.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|flags); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), f.Close())
	}
	return f, nil
}

func removeUnlocked(parent, own string) error {
	entries, err := os.ReadDir(parent)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == own {
			continue
		}
		if dead, err := lock(filepath.Join(parent, entry.Name()), syscall.LOCK_NB); err == nil {
			if err := errors.Join(os.RemoveAll(dead.Name()), dead.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *staging) close() error { return errors.Join(os.RemoveAll(s.Name()), s.Close()) }

func (s *staging) checkRoom() error { return memory.CheckDisk(s.File, 0) }

func (s *staging) create() (*os.File, error) {
	if err := s.checkRoom(); err != nil {
		return nil, err
	}
	return os.CreateTemp(s.Name(), "")
}

func (s *staging) ping() error {
	f, err := s.create()
	if err != nil {
		return err
	}
	_, err = f.Write([]byte{0})
	return errors.Join(err, f.Close(), os.Remove(f.Name()))
}
