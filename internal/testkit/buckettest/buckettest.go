// Package buckettest runs a real S3 server, SeaweedFS, on loopback for a test.
package buckettest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/storage/bucket"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/relay"
)

// Secret is the server's only secret key.
const Secret = "test-secret-key"

// Server is an S3 server that stops with its test. Its clients reach it through the Relay.
type Server struct{ *relay.Relay }

// Start returns once the server takes writes, which is some 20 idle seconds later.
func Start(t testing.TB) *Server {
	t.Helper()
	if testing.Short() {
		t.Skip("SeaweedFS is slow to start")
	}
	weed, dir := fixture.Tool(t, "weed"), t.TempDir()
	config := filepath.Join(dir, "s3.json")
	must(t, os.WriteFile(config, fmt.Appendf(nil,
		`{"identities": [{"name": "test", "credentials": [{"accessKey": "test", "secretKey": %q}], "actions": ["Admin"]}]}`, Secret), 0o600))
	args := []string{"server", "-dir", dir, "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1", "-master.telemetry=false",
		"-master.electionTimeout", "100ms", "-master.heartbeatInterval", "20ms", "-filer.localSocket", "filer.sock", "-s3.localSocket", "s3.sock",
		"-master.volumeSizeLimitMB", "256", "-volume.max", "64", "-s3", "-s3.config", config, "-s3.port.iceberg", "0"}
	ports := freePorts(8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, "-"+part+".port", ports[2*i], "-"+part+".port.grpc", ports[2*i+1])
		t.Cleanup(func() { _ = os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + ports[2*i+1] + ".sock") }) // No flag moves it.
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	cmd := exec.Command(weed, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"HOME=" + dir}, log, log
	must(t, errors.Join(cmd.Start(), log.Close()))
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	s := &Server{relay.Start(t, "tcp", "127.0.0.1:"+ports[0])}
	if err := s.awaitWrites(t); err != nil {
		text, _ := os.ReadFile(log.Name())
		t.Fatalf("SeaweedFS did not start: %v\n%s", err, text)
	}
	return s
}

// URL leads to a prefix in the server's bucket, and holds the credentials.
func (s *Server) URL(prefix string) string {
	return fmt.Sprintf("s3://test:%s@test/%s?endpoint=http://%s", Secret, prefix, s.Address)
}

// Location is URL, parsed with no environment.
func (s *Server) Location(t testing.TB, prefix string) *bucket.Location {
	t.Helper()
	location, err := bucket.Parse(s.URL(prefix), func(string) string { return "" })
	must(t, err)
	return location
}

func (s *Server) awaitWrites(t testing.TB) error {
	b, err := s.Location(t, "").Open()
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	put := func() error { return b.Put(ctx, "started", io.NewSectionReader(strings.NewReader("yes"), 0, 3)) }
	for {
		// A new server takes one write, and then none until it has warmed up.
		if err = b.Create(ctx); err == nil {
			err = errors.Join(put(), put())
		}
		if err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// freePorts lie below the range that the system gives to outgoing connections, one of which might take a port before the server does.
func freePorts(count int) (ports []string) {
	for len(ports) < count {
		port := strconv.Itoa(20000 + rand.IntN(12000))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			defer func() { _ = listener.Close() }()
			ports = append(ports, port)
		}
	}
	return ports
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
