package main

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/subband-dev/subband/internal/codec/libdeflate"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// tlsFlags borrows the certificate of Go's test server, and returns a client that trusts it.
func tlsFlags(t *testing.T) ([]string, *http.Client) {
	lender := httptest.NewUnstartedServer(nil)
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	pair, path := lender.TLS.Certificates[0], filepath.Join(t.TempDir(), "both.pem")
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	must(t, errors.Join(err, os.WriteFile(path, text, 0o600)))
	return []string{"--tls-cert", path, "--tls-key", path}, lender.Client()
}

func TestTLSAndTheLog(t *testing.T) {
	t.Parallel()
	const token = "not-for-the-log"
	flags, _, _ := cluster(t)
	secure, client := tlsFlags(t)
	n := start(t, append(append(flags, secure...), "--token", token, "--path-prefix", "/sb/", "--log-format", "json", "--log-level", "debug")...)
	n.client = client
	n.want(http.StatusUnauthorized, "GET /v1/images?token="+token, nil)
	n.token = token
	a := n.want(http.StatusOK, "POST /v1/stats", fixture.Read(t, fixture.Checkerboard))
	if !strings.HasPrefix(n.base, "https://") || !strings.HasSuffix(n.base, "/sb") {
		t.Errorf("the server is at %s", n.base)
	}
	if samples := n.metric("subband_samples_total"); samples != 64*64 {
		t.Errorf("the metrics count %v samples", samples)
	}
	for _, name := range []string{"device_memory_bytes", "device_spills_total", "device_reloads_total", "device_faults_total", "cache_hits_total"} {
		n.metric("subband_" + name)
	}
	n.stop(syscall.SIGTERM)
	found := false
	for line := range strings.Lines(n.logged()) {
		var entry struct{ Request, Job string }
		if strings.HasPrefix(line, "{") { // Drivers write lines of their own.
			must(t, json.Unmarshal([]byte(line), &entry))
		}
		found = found || entry.Job == a.Job && entry.Request == a.header.Get("X-Request-Id")
	}
	if !found || strings.Contains(n.logged(), token) {
		t.Error("the log should pair the request with its job, and not hold the token")
	}
}

func TestDoctorAndVersion(t *testing.T) {
	t.Parallel()
	flags, databaseURL, blobs := cluster(t)
	run := func(succeeds bool, phrases []string, args ...string) {
		t.Helper()
		out, err := command(t, args...).CombinedOutput()
		for _, phrase := range phrases {
			if (err == nil) != succeeds || !strings.Contains(string(out), phrase) {
				t.Errorf("%q: %v, and %q should be in:\n%s", args, err, phrase, out)
			}
		}
	}
	run(true, []string{"subband ", "go1."}, "--version")
	run(true, []string{"managed", "free", map[bool]string{true: "Deflate   libdeflate", false: "Deflate   in Go"}[libdeflate.Installed()]}, "doctor")
	run(true, []string{"at --database-url", blobs}, append([]string{"doctor"}, flags...)...)
	run(false, []string{"Postgres  PROBLEM", "Imports   PROBLEM"}, "doctor",
		"--database-url", strings.Replace(databaseURL, "/test_", "/missing_", 1), "--import-root", filepath.Join(blobs, "missing"))
}
