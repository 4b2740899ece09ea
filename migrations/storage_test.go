package migrations

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/subband-dev/subband/internal/testkit/postgrestest"
)

func TestNamesOfTheFirstReleaseAreMended(t *testing.T) {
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
		INSERT INTO images (id, name, bytes, info, uploaded_at) VALUES
			('later', 'Église', 1, '{}', now()), ('earlier', 'Église', 1, '{}', now() - interval '1 day'), ('unnamed', '', 1, '{}', now());
		INSERT INTO jobs (id, kind, state, total, zones) VALUES (`+job+`, 'stats', 'succeeded', 4, '{"name":"\uD83D \ude00 \ud83d\ude00"}');
		INSERT INTO items (job, index, image, state, options, result, error) VALUES
			(`+job+`, 0, 'later', 'succeeded', '{"name":"a\u0000 \\u0000 \\\u0000"}', '{"zones":[{"name":"\u0000"}],"sum":1.50}', NULL),
			(`+job+`, 1, 'deleted', 'failed', '{"name":"Doe","reduce":1}', NULL, '{"detail":"the image was deleted"}'),
			(`+job+`, 2, 'mistyped', 'failed', '{"name":"kept"}', NULL, '{"detail":"no image has the id \"mistyped\": upload the file with POST /v1/images, and use the id in the answer"}')`)
	if err := Up(t.Context(), pool); err != nil {
		t.Fatal(err)
	}
	for query, want := range map[string]string{
		"SELECT concat(error->>'detail', ', ', error->>'remedy') FROM items WHERE index = 2": `no image has the id "mistyped", store-image`,
		"SELECT zones::json->>'name' FROM jobs":                                              "\uFFFD \uFFFD 😀",
		"SELECT options->>'name' FROM items WHERE index = 0":                                 "a\uFFFD \\u0000 \\\uFFFD",
		"SELECT result::text FROM items WHERE index = 0":                                     `{"zones":[{"name":"\ufffd"}],"sum":1.50}`,
		"SELECT string_agg(options::text, ' ' ORDER BY index) FROM items WHERE index > 0":    `{"reduce": 1} {"name":"kept"}`,
		"SELECT string_agg(image || ' ' || folded, ', ' ORDER BY position) FROM image_names": "earlier eglise, later eglise",
	} {
		var got string
		if err := pool.QueryRow(t.Context(), query).Scan(&got); err != nil || got != want {
			t.Errorf("%s gives %q, want %q: %v", query, got, want, err)
		}
	}
}
