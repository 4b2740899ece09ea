package store

import (
	"context"
	"log/slog"
	"math"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
)

const (
	// chunkBytes is about the most bytes of files in a chunk.
	chunkBytes = 256 << 20
	// passChunkItems is the most items in a chunk of a further pass.
	passChunkItems = 256
)

// Chunk is the unit of work that nodes share out, and the argument of a River job: the items of Job
// from From up to To. With a Pass, it counts those items for the pooled distributions.
type Chunk struct {
	Job  string `json:"job"`
	From int    `json:"from"`
	To   int    `json:"to"`
	Pass int    `json:"pass,omitempty"`
}

// Kind implements river.JobArgs.
func (Chunk) Kind() string { return "subband_chunk" }

// newQueue returns a client that only inserts. Whoever works on a chunk ends it long before its attempts run out.
func newQueue(pool *pgxpool.Pool) (*river.Client[pgx.Tx], error) {
	return river.NewClient(riverpgxv5.New(pool),
		&river.Config{FetchCooldown: river.FetchCooldownMin, MaxAttempts: math.MaxInt16, Logger: slog.New(slog.DiscardHandler)})
}

// enqueue cuts all, which spans a whole job, into chunks of at most mostItems. It returns the first index of each.
func (s *Store) enqueue(ctx context.Context, tx pgx.Tx, all Chunk, mostItems int) (starts []int, err error) {
	var itemBytes int64 // the mean over the first items
	err = tx.QueryRow(ctx, `SELECT coalesce(avg((SELECT bytes FROM images WHERE id = image)), 0)::bigint
		FROM items WHERE job = $1 AND index < 32`, all.Job).Scan(&itemBytes)
	if err != nil {
		return nil, err
	}
	size := max(min(mostItems, 1+int(chunkBytes/max(itemBytes, 1))), 1)
	var list []river.InsertManyParams
	for from := 0; from < all.To; from += size {
		// First chunks go first, so that a small job does not wait for all of a large one.
		options := &river.InsertOpts{Priority: 1 + min(from, 1)}
		list = append(list, river.InsertManyParams{Args: Chunk{all.Job, from, min(from+size, all.To), all.Pass}, InsertOpts: options})
		starts = append(starts, from)
	}
	_, err = s.queue.InsertManyFastTx(ctx, tx, list)
	return starts, err
}

// Span is a run of a chunk's items that are read together, and the size of their zones as text.
type Span struct {
	From, To  int
	ZoneBytes int64
}

// Spans cuts a chunk so that the zones of its items' own are not all in memory at once. Most chunks are one span.
func (s *Store) Spans(ctx context.Context, c Chunk) ([]Span, error) {
	const spanBytes = 4 << 20
	// Only zones make an item's options large.
	var shared int64
	var indexes []int
	var sizes []int64
	err := s.pool.QueryRow(ctx, `SELECT coalesce((SELECT octet_length(zones) FROM jobs WHERE id = $1), 0),
			array_agg(index ORDER BY index), array_agg(octet_length(options::text) ORDER BY index)
		FROM items WHERE job = $1 AND index >= $2 AND index < $3 AND bytes > 1024 AND octet_length(options::text) > 1024`,
		unplanned, c.Job, c.From, c.To).Scan(&shared, &indexes, &sizes)
	if err != nil {
		return nil, err
	}
	spans := []Span{{c.From, c.To, shared}}
	for i, index := range indexes {
		if last := &spans[len(spans)-1]; last.ZoneBytes > shared && last.ZoneBytes-shared+sizes[i] > spanBytes {
			last.To = index
			spans = append(spans, Span{index, c.To, shared})
		}
		spans[len(spans)-1].ZoneBytes += sizes[i]
	}
	return spans, nil
}
