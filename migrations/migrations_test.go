package migrations_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"golang.org/x/sync/errgroup"

	"github.com/subband-dev/subband/internal/testkit/postgrestest"
	"github.com/subband-dev/subband/migrations"
)

func TestMain(m *testing.M) { postgrestest.Main(m) }

func TestUp(t *testing.T) {
	url := postgrestest.Database(t)
	pool, err := pgxpool.New(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	var nodes errgroup.Group
	for range 3 {
		nodes.Go(func() error { return migrations.Up(t.Context(), pool) })
	}
	if err := nodes.Wait(); err != nil {
		t.Fatalf("three nodes at once: %v", err)
	}

	river, err := rivermigrate.New(riverpgxv5.New(pool), nil)
	if err != nil {
		t.Fatal(err)
	}
	if result, err := river.Validate(t.Context(), nil); err != nil || !result.OK {
		t.Errorf("this River needs another riverSchema migration: %+v, %v", result, err)
	}

	postgrestest.Exec(t, url, "INSERT INTO subband_migrations (version_id, is_applied) VALUES (9999, true)")
	if err := migrations.Up(t.Context(), pool); err == nil || !strings.Contains(err.Error(), "newer Subband") {
		t.Errorf("a database from the future: %v", err)
	}
}
