package migrations

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/subband-dev/subband/internal/testkit/postgrestest"
)

func TestEarlierValidationsKeepTheirVerdicts(t *testing.T) {
	url := postgrestest.Database(t)
	pool, err := pgxpool.New(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	if err := upTo(t.Context(), pool, 3); err != nil {
		t.Fatal(err)
	}
	const job = "'00000000-0000-0000-0000-000000000001'"
	postgrestest.Exec(t, url, `
		INSERT INTO jobs (id, kind, state, total) VALUES (`+job+`, 'validate', 'running', 3);
		INSERT INTO items (job, index, image, state, options, result) VALUES
			(`+job+`, 0, 'a', 'succeeded', '{}', '{"validation":{"valid":true}}'),
			(`+job+`, 1, 'b', 'succeeded', '{}', '{"validation":{"valid":false,"departures":[{"detail":"\u0000"}]}}'),
			(`+job+`, 2, 'c', 'queued', '{}', NULL)`)
	if err := Up(t.Context(), pool); err != nil {
		t.Fatal(err)
	}
	var got string
	if err := pool.QueryRow(t.Context(), "SELECT array_agg(valid ORDER BY index)::text FROM items").Scan(&got); err != nil || got != "{t,f,NULL}" {
		t.Errorf("the verdicts are %s: %v", got, err)
	}
}
