package postgres_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/storage/postgres"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
)

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func query(t *testing.T, s *postgres.Server, sql string) (answer string, err error) {
	conn, err := pgx.Connect(t.Context(), s.URL("postgres"))
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close(t.Context()) }()
	err = conn.QueryRow(t.Context(), sql).Scan(&answer)
	return answer, err
}

func TestLifeCycle(t *testing.T) {
	// A closed parent, too long a path for a socket, and signs that shells and settings treat specially.
	parent := filepath.Join(t.TempDir(), `it's a "folder", $HOME `+strings.Repeat("long", 30))
	dir := filepath.Join(parent, "postgres")
	must(t, os.MkdirAll(filepath.Join(dir, "data.new", "left by an interrupted start"), 0o700))
	t.Setenv("PGPORT", "1")
	t.Setenv("PGDATA", t.TempDir())

	s, err := postgres.Start(t.Context(), dir, quiet)
	postgrestest.Need(t, err)
	defer func() { s.Stop() }()
	postgrestest.Exec(t, s.URL("postgres"), "CREATE TABLE kept AS SELECT 'value' AS v")
	if addresses, err := query(t, s, "SHOW listen_addresses"); err != nil || addresses != "" {
		t.Errorf("listen_addresses = %q, %v; want none", addresses, err)
	}
	if info, err := os.Stat(parent); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the parent folder's mode changed: %v, %v", info, err)
	}

	pidFile := filepath.Join(dir, "data", "postmaster.pid")
	lock, err := os.ReadFile(pidFile)
	must(t, err)
	first, rest, _ := strings.Cut(string(lock), "\n")
	pid, err := strconv.Atoi(first)
	must(t, err)
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		v, err := query(t, s, "SELECT v FROM kept")
		if v == "value" {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("Postgres did not come back after kill -9: %v", err)
		}
	}

	s.Stop()
	if _, err := os.Stat(pidFile); !os.IsNotExist(err) {
		t.Fatalf("Postgres did not stop cleanly: %v", err)
	}
	must(t, os.WriteFile(pidFile, fmt.Appendf(nil, "%d\n%s", os.Getpid(), rest), 0o600)) // its id was reused
	again, err := postgres.Start(t.Context(), dir, quiet)
	must(t, err)
	s = again
	if v, err := query(t, s, "SELECT v FROM kept"); v != "value" {
		t.Errorf("after a restart: %q, %v", v, err)
	}
}

func TestDataOfAVersionThatIsNotInstalled(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "data"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "data", "PG_VERSION"), []byte("97\n"), 0o600))
	_, err := postgres.Start(t.Context(), dir, quiet)
	for _, want := range []string{"PostgreSQL 97, which made the data, is not installed", " install ", "--database-url"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v lacks %q", err, want)
		}
	}
}
