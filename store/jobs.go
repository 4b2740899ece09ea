package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/label"
	"github.com/subband-dev/subband/internal/query/options"
)

// Job is a list of items of one kind. Done counts those that succeeded, and Failed those that did not.
type Job struct {
	ID, Kind, State     string
	Total, Done, Failed int
	Invalid             *int        // of a validate job: those of Done that are not valid
	Options             options.Set // without their zones
	Pooled              Pooled
	// UnreadPooledBytes is the size of pooled statistics that are so large that Pooled only sums them up. WholeJob reads them.
	UnreadPooledBytes int64
	Passing           bool // a further pass is under way, for the pooled distributions

	Created           time.Time
	Started, Finished *time.Time // Finished is set in every final state
}

// Settled reports whether the job is final, and its pooled statistics too.
func (j Job) Settled() bool { return j.Finished != nil && !j.Passing }

// Input is what an item asks.
type Input struct {
	Image   string
	Options options.Set
}

// Images lists the ids of all that the input reads, Image first.
func (i Input) Images() []string {
	ids := []string{i.Image}
	for _, named := range i.Options.Images {
		if !slices.Contains(ids, named.Image) {
			ids = append(ids, named.Image)
		}
	}
	return ids
}

// A job is read often, so only small pooled statistics come with it. A list has their summary, which lacks histograms.
const (
	jobFacts         = "id, kind, state, total, done, failed, options, pass_waiting IS NOT NULL, created_at, started_at, finished_at, " + invalidCount + ", "
	jobColumns       = jobFacts + "coalesce(CASE WHEN pooled_bytes > 262144 THEN pooled_summary ELSE pooled END, '{}'), CASE WHEN pooled_bytes > 262144 THEN pooled_bytes ELSE 0 END"
	wholeJobColumns  = jobFacts + "coalesce(pooled, '{}'), 0"
	listedJobColumns = jobFacts + "coalesce(pooled_summary, '{}'), 0"
)

// invalidCount is counted from an index and not kept, so that deleting an image changes it too.
const invalidCount = "CASE WHEN kind = 'validate' THEN (SELECT count(*) FROM items WHERE job = jobs.id AND NOT valid AND items.state = 'succeeded') END"

// finishJob gives job $1 its final state, if its last item has just been settled.
const finishJob = `UPDATE jobs SET state = CASE WHEN done = 0 AND total > 0 THEN 'failed' ELSE 'succeeded' END,
	started_at = coalesce(started_at, now()), finished_at = clock_timestamp()
	WHERE id = $1 AND finished_at IS NULL AND done + failed = total`

func (j *Job) fields() []any {
	return []any{&j.ID, &j.Kind, &j.State, &j.Total, &j.Done, &j.Failed, &j.Options, &j.Passing, &j.Created, &j.Started, &j.Finished,
		&j.Invalid, &j.Pooled, &j.UnreadPooledBytes}
}

// NewJobID returns an id that sorts after the earlier ones.
func NewJobID() string { return uuid.Must(uuid.NewV7()).String() }

func isJobID(id string) bool { return len(id) == len(uuid.Nil.String()) && uuid.Validate(id) == nil }

func unknownJob(id string) error {
	return fault.WithRemedy(fault.New(fault.NotFound, "no job has the id %s", options.Quote(id)), fault.ListJobs)
}

// Request is a job to create. Inputs gives Total of them, each time that it is called.
type Request struct {
	Kind           string
	Options        options.Set
	Total          int
	Inputs         iter.Seq2[Input, error]
	IdempotencyKey string

	ChunkItems int   // the most items that a node takes at a time
	Refusal    error // if set, only a job without items, or an earlier one with the same key, is accepted
}

// digests hashes the idempotency key, if there is one, and what the request means.
func (r Request) digests() (key, request []byte, err error) {
	if r.IdempotencyKey == "" {
		return nil, nil, nil
	}
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	if err := encoder.Encode([]any{r.Kind, r.Options}); err != nil {
		return nil, nil, err
	}
	for input, err := range r.Inputs {
		if err = cmp.Or(err, encoder.Encode(input)); err != nil {
			return nil, nil, err
		}
	}
	keyHash := sha256.Sum256([]byte(r.IdempotencyKey))
	return keyHash[:], hash.Sum(nil), nil
}

// CreateJob records a job with its items, and queues their chunks in the same transaction. If a job was
// created with the same idempotency key, it returns that one instead.
func (s *Store) CreateJob(ctx context.Context, r Request) (job Job, err error) {
	key, digest, err := r.digests()
	if err != nil {
		return Job{}, err
	}
	id := NewJobID()
	var zones []byte
	if r.Options.Zones != nil {
		zones = r.Options.Zones.Bytes()
		s.zones.add(id, r.Options.Zones)
	}
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `INSERT INTO jobs (id, kind, state, total, idempotency_key, request_digest, options, zones)
			VALUES ($1, $2, 'queued', $3, $4, $5, $6, $7) ON CONFLICT (idempotency_key) WHERE idempotency_key IS NOT NULL DO NOTHING
			RETURNING `+jobColumns, id, r.Kind, r.Total, key, digest, r.Options.WithoutZones(), zones).Scan(job.fields()...)
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return replay(ctx, tx, key, digest, &job)
		case err != nil:
			return err
		case r.Total == 0:
			return tx.QueryRow(ctx, finishJob+" RETURNING "+jobColumns, id).Scan(job.fields()...)
		}
		return s.queueItems(ctx, tx, id, r)
	})
	return job, err
}

func (s *Store) queueItems(ctx context.Context, tx pgx.Tx, job string, r Request) error {
	if r.Refusal != nil {
		return r.Refusal
	}
	if err := insertItems(ctx, tx, job, r.Inputs); err != nil {
		return err
	}
	_, err := s.enqueue(ctx, tx, Chunk{Job: job, To: r.Total}, r.ChunkItems)
	return err
}

func replay(ctx context.Context, tx pgx.Tx, key, digest []byte, job *Job) error {
	var first []byte
	err := tx.QueryRow(ctx, "SELECT "+jobColumns+", request_digest FROM jobs WHERE idempotency_key = $1", key).Scan(append(job.fields(), &first)...)
	if err == nil && !bytes.Equal(first, digest) {
		return fault.New(fault.InvalidRequest, "this Idempotency-Key made job %s from another body: send that body again, or use a new key", job.ID)
	}
	return err
}

func insertItems(ctx context.Context, tx pgx.Tx, job string, inputs iter.Seq2[Input, error]) error {
	id, index := [16]byte(uuid.MustParse(job)), -1
	next, stop := iter.Pull2(inputs)
	defer stop()
	var refusal error // Postgres would only echo its text.
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"items"}, []string{"job", "index", "image", "other_images", "options"},
		pgx.CopyFromFunc(func() ([]any, error) {
			input, err, ok := next()
			if index, refusal = index+1, err; !ok || err != nil {
				return nil, err
			}
			return []any{id, index, label.Name(input.Image), cleanIDs(input.Images()[1:]), input.Options}, nil
		}))
	return cmp.Or(refusal, err)
}

// Job returns one job, or not_found.
func (s *Store) Job(ctx context.Context, id string) (Job, error) {
	return s.readJob(ctx, id, jobColumns)
}

// WholeJob is Job with pooled statistics of any size.
func (s *Store) WholeJob(ctx context.Context, id string) (Job, error) {
	return s.readJob(ctx, id, wholeJobColumns)
}

func (s *Store) readJob(ctx context.Context, id, columns string) (job Job, err error) {
	if !isJobID(id) {
		return Job{}, unknownJob(id)
	}
	err = s.pool.QueryRow(ctx, "SELECT "+columns+" FROM jobs WHERE id = $1", id).Scan(job.fields()...)
	if errors.Is(err, pgx.ErrNoRows) {
		err = unknownJob(id)
	}
	return job, err
}

// JobFilter picks the jobs that have those of its fields that are not empty.
type JobFilter struct{ Kind, State string }

// Jobs lists a page of jobs, the newest first.
func (s *Store) Jobs(ctx context.Context, filter JobFilter, cursor string, limit int) (jobs []Job, next string, err error) {
	if cursor == "" {
		cursor = uuid.Max.String()
	} else if !isJobID(cursor) {
		return nil, "", badCursor(cursor)
	}
	rows, _ := s.pool.Query(ctx, "SELECT "+listedJobColumns+` FROM jobs WHERE id < $1 AND ($3 = '' OR kind = $3) AND ($4 = '' OR state = $4)
		ORDER BY id DESC LIMIT $2`, unplanned, cursor, limit+1, filter.Kind, filter.State)
	return collectPage(rows, limit, func(j Job) string { return j.ID }, func(row pgx.CollectableRow) (j Job, err error) {
		err = row.Scan(j.fields()...)
		return j, err
	})
}

// StartJob marks a queued job as running, and returns the job in any state.
func (s *Store) StartJob(ctx context.Context, id string) (job Job, err error) {
	var batch pgx.Batch
	batch.Queue("UPDATE jobs SET state = 'running', started_at = now() WHERE id = $1 AND state = 'queued'", id)
	batch.Queue("SELECT "+jobColumns+" FROM jobs WHERE id = $1", id).QueryRow(func(row pgx.Row) error { return row.Scan(job.fields()...) })
	err = s.pool.SendBatch(ctx, &batch).Close()
	if errors.Is(err, pgx.ErrNoRows) {
		err = unknownJob(id)
	}
	return job, err
}

// CancelJob cancels the items that have no outcome yet. A finished job stays as it is.
func (s *Store) CancelJob(ctx context.Context, id string) (Job, error) {
	if !isJobID(id) {
		return Job{}, unknownJob(id)
	}
	var batch pgx.Batch // A batch is one transaction.
	batch.Queue(lockExclusive, id)
	batch.Queue("UPDATE jobs SET state = 'cancelled', finished_at = now(), pass_waiting = NULL WHERE id = $1 AND finished_at IS NULL", id)
	batch.Queue("UPDATE items SET state = 'cancelled' WHERE job = $1 AND state = 'queued'", id)
	if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return Job{}, err
	}
	return s.Job(ctx, id)
}

// Backlog counts the unfinished jobs, and their items that have no outcome yet.
func (s *Store) Backlog(ctx context.Context) (queued, running, items int64, err error) {
	err = s.pool.QueryRow(ctx, `SELECT count(*) FILTER (WHERE state = 'queued'), count(*) FILTER (WHERE state = 'running'),
		coalesce(sum(total - done - failed), 0) FROM jobs WHERE finished_at IS NULL`).Scan(&queued, &running, &items)
	return queued, running, items, err
}
