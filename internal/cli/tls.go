package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"
)

// tlsConfig reads the files again every minute, so that a renewed certificate needs no restart.
func tlsConfig(certificateFile, keyFile string) (*tls.Config, error) {
	if certificateFile == "" && keyFile == "" {
		return nil, nil
	} else if certificateFile == "" || keyFile == "" {
		return nil, errors.New("--tls-cert and --tls-key go together: give both, or neither")
	}
	first, err := tls.LoadX509KeyPair(certificateFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("reading --tls-cert and --tls-key: %w", err)
	}
	var mu sync.Mutex
	current, read := &first, time.Now()
	return &tls.Config{NextProtos: []string{"h2", "http/1.1"}, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(read) > time.Minute {
			// In the middle of a renewal the two files do not match, and the old pair serves on.
			if renewed, err := tls.LoadX509KeyPair(certificateFile, keyFile); err == nil {
				current = &renewed
			}
			read = time.Now()
		}
		return current, nil
	}}, nil
}
