package main

import (
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/testkit/buckettest"
	"github.com/subband-dev/subband/internal/testkit/fixture"
)

var costTiles = flag.Int("costs", 0, "the `tiles` over which TestCosts measures what a cluster is sized from")

// cost is in seconds of CPU time, which a busy machine distorts less than the clock, and in bytes.
type cost struct{ postgres, node, log, tables float64 }

// costOf runs work in a server's life of its own: only at its end is the CPU time of its Postgres told.
func costOf(t *testing.T, data string, flags []string, work func(*node)) (c cost) {
	n := start(t, append([]string{"--data", data}, flags...)...)
	sizes := func() (log, tables float64) {
		conn, err := pgx.Connect(t.Context(), "postgres:///postgres?port=5432&user=subband&host="+url.QueryEscape(data+"/postgres"))
		must(t, err)
		err = conn.QueryRow(t.Context(), "SELECT pg_current_wal_lsn() - '0/0', pg_database_size('postgres')").Scan(&log, &tables)
		must(t, errors.Join(err, conn.Close(t.Context())))
		return log, tables
	}
	log, tables := sizes()
	work(n)
	c.log, c.tables = sizes()
	own := n.metric("process_cpu_seconds_total")
	n.stop(syscall.SIGTERM)
	return cost{(n.ProcessState.UserTime() + n.ProcessState.SystemTime()).Seconds() - own, own, c.log - log, c.tables - tables}
}

func TestCosts(t *testing.T) {
	if *costTiles == 0 {
		t.Skip("needs -costs")
	}
	picture := fixture.Generate(fixture.Spec{Seed: 5, Width: 256, Height: 256, Components: 3})
	tile, s := fixture.OpenJPH(t, picture), fixture.Summarize(picture.Bands[0])
	afterSIZ := 4 + binary.BigEndian.Uint16(tile[4:])
	for place, flags := range map[string][]string{"folder": nil, "bucket": {"--blob-url", buckettest.Start(t).URL("")}} {
		data, ids := t.TempDir(), make([]string, *costTiles)
		costOf(t, data, flags, func(*node) {}) // creates the database
		idle := costOf(t, data, flags, func(*node) {})
		measure := func(what string, count int, work func(*node)) {
			c, each := costOf(t, data, flags, work), float64(count)
			t.Logf("%s, %s of %d bytes: Postgres %.0f µs, node %.0f µs, write-ahead log %.0f bytes, tables %.0f bytes", place, what, len(tile),
				(c.postgres-idle.postgres)/each*1e6, (c.node-idle.node)/each*1e6, c.log/each, c.tables/each)
		}
		measure("a POST /v1/stats", len(ids), func(n *node) {
			inParallel(64, len(ids), func(i int) {
				comment := fmt.Appendf([]byte{0xFF, 0x64, 0, 12, 0, 1}, "%08d", i)
				a, err := n.try("POST /v1/stats", slices.Concat(tile[:afterSIZ], comment, tile[afterSIZ:]))
				if ids[i] = a.Image; err != nil || a.Status != http.StatusOK {
					t.Errorf("%v %s", err, a.body)
				}
			})
		})
		measure("a job's item", len(ids), func(n *node) {
			wantBand(t, "the job", n.finish(n.submit("stats", ids...), len(ids), 0).Pooled.Bands, band{s.Count, s.Sum}.times(len(ids)))
		})
	}
}
