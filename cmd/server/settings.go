package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/subband-dev/subband/internal/server"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/internal/storage/bucket"
)

// complete checks the settings against each other, and works out those that follow from them.
func (s *settings) complete(getenv func(string) string) (err error) {
	if n := s.GPU.DevicesPerAdapter; n < 1 || n > 16 {
		return fmt.Errorf("--devices-per-adapter must be from 1 to 16, not %d", n)
	}
	if s.Role != server.All && s.DatabaseURL == "" {
		return fmt.Errorf("--role %s needs other nodes, and so the --database-url and --blob-url that they share", s.Role)
	}
	s.Token = strings.TrimSpace(s.Token) // One read from a file often ends in a newline, which no header can carry.
	if s.TLS, err = tlsConfig(s.certificate, s.key); err != nil {
		return err
	}
	if s.Blobs, err = parsePlace(s.blobURL, getenv); err != nil {
		return fmt.Errorf("--blob-url: %w", err)
	}
	if !strings.Contains(s.importRoot, "://") {
		s.ImportRoot.Folder = s.importRoot
	} else if s.ImportRoot, err = parsePlace(s.importRoot, getenv); err != nil {
		return fmt.Errorf("--import-root: %w", err)
	}
	s.memory = cmp.Or(s.memory, machineMemory())
	s.Share(s.memory)
	if s.Data == "" && (s.DatabaseURL == "" || s.Blobs.Folder == "") {
		s.Data, err = defaultData(getenv)
	}
	return err
}

func parsePlace(url string, getenv func(string) string) (p server.Place, err error) {
	if bucket.IsURL(url) {
		p.Bucket, err = bucket.Parse(url, getenv)
	} else if url != "" {
		p.Folder, err = blob.Folder(url)
	}
	return p, err
}

func defaultData(getenv func(string) string) (string, error) {
	switch home := getenv("HOME"); {
	case filepath.IsAbs(getenv("XDG_DATA_HOME")):
		return filepath.Join(getenv("XDG_DATA_HOME"), "subband"), nil
	case home == "":
		return "", errors.New("HOME is not set, so there is no default data folder: name one with --data")
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support", "subband"), nil
	default:
		return filepath.Join(home, ".local", "share", "subband"), nil
	}
}
