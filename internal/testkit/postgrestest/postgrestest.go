// Package postgrestest gives each test a database of its own, on one real Postgres for the package.
package postgrestest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/storage/postgres"
	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/leaks"
)

var shared struct {
	once   sync.Once
	inMain bool
	dir    string
	server *postgres.Server
	err    error
}

// Main runs a package's tests, stops and removes their Postgres, and checks that no goroutine is left. Call it from TestMain.
func Main(m *testing.M) {
	shared.inMain = true
	leaks.Main(m, stop)
}

func stop() {
	if shared.server != nil {
		shared.server.Stop()
	}
	if err := os.RemoveAll(shared.dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

// Database returns the URL of an empty database, which only this process can use.
func Database(t testing.TB) string {
	t.Helper()
	if !shared.inMain {
		t.Fatal("this package's TestMain must call servertest.Main or postgrestest.Main")
	}
	shared.once.Do(func() {
		if shared.dir, shared.err = os.MkdirTemp("", "subband-postgres"); shared.err == nil {
			shared.server, shared.err = postgres.Start(context.Background(), shared.dir, slog.New(slog.DiscardHandler))
		}
	})
	Need(t, shared.err)
	name := "test_" + strings.ToLower(rand.Text())
	Exec(t, shared.server.URL("postgres"), "CREATE DATABASE "+name)
	return shared.server.URL(name)
}

// SharedDatabase is Database for this process's children too.
func SharedDatabase(t testing.TB) string {
	t.Helper()
	return strings.Replace(Database(t), "proc%2Fself", fmt.Sprint("proc%2F", os.Getpid()), 1)
}

// Need ends a test whose Postgres did not start: with a skip if none is installed, outside CI.
func Need(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, postgres.ErrNotInstalled) {
		fixture.Need(t, "Postgres", err)
	} else if err != nil {
		t.Fatal(err)
	}
}

// Exec runs SQL on a connection of its own.
func Exec(t testing.TB, databaseURL, sql string, args ...any) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	_, err = conn.Exec(t.Context(), sql, args...)
	if err := errors.Join(err, conn.Close(t.Context())); err != nil {
		t.Fatal(err)
	}
}
