package web_test

import (
	"testing"
	"time"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/postgrestest"
	"github.com/subband-dev/subband/internal/testkit/servertest"
	"github.com/subband-dev/subband/store"
)

// BenchmarkPages fetches each page with 100,000 images (the newer half in 100 stacks) and 100,000 jobs stored, a job of 100,000 items,
// and a full history of four nodes. The rows are copies of real ones. What is looked for comes last, or not at all.
func BenchmarkPages(b *testing.B) {
	const rows = 100_000
	database := postgrestest.Database(b)
	s := start(b, servertest.Config{DatabaseURL: database})
	image := s.store("first.j2c", fixture.Read(b, fixture.HTLossless))
	small, large := s.submit("stats", image, "missing"), store.NewJobID()
	s.get("/v1/jobs/" + small + "?wait=60s")
	for len(s.follow("/", `class="figure">([\d.]+ [µm]?s)</span> <span class="muted">p50`)) == 0 {
		time.Sleep(100 * time.Millisecond)
	}
	execute := func(sql string, args ...any) { postgrestest.Exec(b, database, sql, args...) }
	execute(`INSERT INTO images (id, name, bytes, info) SELECT encode(sha256(n::text::bytea), 'hex'), 'S2A_MSIL2A_20240612/T32TQM_' || n || '_B04_10m.jp2', bytes, info
		FROM images, generate_series(1, $1) n`, rows)
	execute(`INSERT INTO stack_members (stack, number, member) SELECT encode(sha256((n / 500 * 500 + 500)::text::bytea), 'hex'), n % 500, encode(sha256(n::text::bytea), 'hex')
		FROM generate_series($1 / 2, $1) n WHERE n % 500 > 0`, rows)
	execute("INSERT INTO image_names (image, name, folded) SELECT id, name, lower(name) FROM images ON CONFLICT DO NOTHING")
	execute(`INSERT INTO jobs (id, kind, state, total, done, pooled, started_at, finished_at)
		SELECT ('ffffffff' || lpad(n::text, 24, '0'))::uuid, kind, state, 1, 1, pooled, started_at, finished_at FROM jobs, generate_series(1, $1) n`, rows)
	execute(`INSERT INTO items (job, index, image, options, state, result)
		SELECT id, 0, image, items.options, items.state, result FROM jobs, items WHERE job = $1 AND index = 0 AND id <> $1`, small)
	execute(`INSERT INTO jobs (id, kind, state, total, done, failed, pooled, started_at, finished_at)
		SELECT $1, kind, state, $3, $3 - 1, 1, pooled, started_at, finished_at FROM jobs WHERE id = $2`, large, small, rows)
	execute(`INSERT INTO items (job, index, image, options, state, result, error)
		SELECT $1, n - 1, image, options, state, result, error FROM generate_series(1, $3) n JOIN items ON job = $2 AND index = n / $3`, large, small, rows)
	execute(`INSERT INTO history SELECT step, at - n * step, gen_random_uuid(), tally
		FROM (SELECT DISTINCT ON (step) * FROM history WHERE tally->'items' IS NOT NULL) real, generate_series(1, 150) n, generate_series(1, 4)`)
	execute("ANALYZE")

	for _, page := range [][2]string{
		{"overview", "/"}, {"overview-day", "/?span=1d"}, {"devices", "/devices"}, {"upload", "/upload"},
		{"gallery", "/images"}, {"gallery-last", "/images?cursor=49"}, {"search-common", "/images?q=b04"},
		{"search-oldest", "/images?q=first"}, {"search-nothing", "/images?q=s2a+b04+nothing_at_all"}, {"search-accents", "/images?q=%C3%A9t%C3%A9"},
		{"image", "/images/" + image}, {"jobs", "/jobs"}, {"jobs-succeeded", "/jobs?state=succeeded"}, {"jobs-failed", "/jobs?state=failed"},
		{"job", "/jobs/" + large}, {"job-last", "/jobs/" + large + "?cursor=r99950"}, {"docs", "/docs"},
		{"gallery-files", "/images?files=true"}, {"new-job-all", "/jobs/new"}, {"new-job-search", "/jobs/new?q=b04"},
		{"new-job-files", "/jobs/new?files=true"}, {"new-job-again", "/jobs/new?job=" + large},
	} {
		b.Run(page[0], func(b *testing.B) {
			var slowest time.Duration
			for b.Loop() {
				began := time.Now()
				site{t: b, url: s.url}.get(page[1])
				slowest = max(slowest, time.Since(began))
			}
			b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
		})
	}

	// The jobs are never run, and their rows stay, so this comes last.
	execute(`CREATE FUNCTION postpone() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.scheduled_at = now() + ''1 day''; RETURN NEW; END';
		CREATE TRIGGER postpone BEFORE INSERT ON river_job FOR EACH ROW EXECUTE FUNCTION postpone()`)
	for _, kind := range []string{"stats", "validate"} {
		b.Run("start-"+kind, func(b *testing.B) {
			for b.Loop() {
				started := parse[job](b, site{t: b, url: s.url}.sendForm("q=b04&kind="+kind+"&key="+store.NewJobID()))
				b.ReportMetric(float64(started.Total), "items")
				site{t: b, url: s.url}.fetch("POST", "/v1/jobs/"+started.ID+"/cancel", nil)
			}
		})
	}
}
