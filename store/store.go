// Package store keeps images, jobs and results: their rows in Postgres and their bytes as blobs.
//
// A blob is durable before its row commits, and is removed only after its row is gone. Record
// locks a job's id (shared), then images, then items, and the job's row last. Whoever locks a job's
// row before its items must first hold the image's row, or the job's id exclusively.
package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"golang.org/x/sync/singleflight"

	"github.com/subband-dev/subband/internal/cache"
	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
	"github.com/subband-dev/subband/internal/storage/blob"
	"github.com/subband-dev/subband/migrations"
)

// Store is safe for concurrent use, by many processes too.
type Store struct {
	pool  *pgxpool.Pool
	blobs *blob.Store
	node  string
	queue *river.Client[pgx.Tx]

	commits    commitQueue
	checksums  *cache.Memo[segmentKey, []byte]
	zones      parsedZones
	confirming singleflight.Group // by image

	life context.Context // ends at Close
	end  context.CancelFunc
}

// Open connects to Postgres and migrates it.
func Open(ctx context.Context, databaseURL string, blobs *blob.Store) (*Store, error) {
	config, err := poolConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &Store{pool: pool, blobs: blobs, node: config.ConnConfig.RuntimeParams["application_name"],
		checksums: cache.NewMemo[segmentKey, []byte](checksumCacheBytes)}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	if err := s.start(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) start(ctx context.Context) (err error) {
	if err := s.pool.Ping(ctx); err != nil {
		return fmt.Errorf("connecting to Postgres (check --database-url): %w", err)
	}
	if err := migrations.Up(ctx, s.pool); err != nil {
		return err
	}
	if s.queue, err = newQueue(s.pool); err != nil {
		return err
	}
	_, err = s.registerWithBlobs(ctx)
	return err
}

func poolConfig(databaseURL string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		// The parser's message can quote a password that it failed to recognise as one.
		return nil, errors.New("--database-url does not parse: it should look like postgres://user:password@host:5432/database")
	}
	if !strings.Contains(databaseURL, "pool_max_conns") {
		config.MaxConns = 24
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	// The name tells other nodes that this one lives, and keep-alives end that claim when its machine dies.
	config.ConnConfig.RuntimeParams["application_name"] = "subband-" + rand.Text()
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3;
			SET tcp_keepalives_count = 3; SET tcp_user_timeout = 20000;
			-- An answer promises that its commit is on disk.
			SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`)
		return err
	}
	return config, nil
}

// ServerVersion connects to Postgres and asks its version, changing nothing.
func ServerVersion(ctx context.Context, databaseURL string) (version string, err error) {
	config, err := poolConfig(databaseURL)
	if err != nil {
		return "", err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return "", err
	}
	return conn.PgConn().ParameterStatus("server_version"), conn.Close(ctx)
}

// Close ends the connections.
func (s *Store) Close() {
	s.end()
	s.pool.Close()
}

// Node is the application_name of this Store's connections, which no other shares.
func (s *Store) Node() string { return s.node }

// Pool gives the queue its connections.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }

// Blobs is where files are staged and read.
func (s *Store) Blobs() *blob.Store { return s.blobs }

// Ping tells which of the database and the blob storage is failing, if either.
func (s *Store) Ping(ctx context.Context) error {
	// A full disk comes first, since it may be why the database is down.
	if err := s.blobs.Ping(ctx); errors.Is(err, syscall.ENOSPC) {
		return errors.Join(fault.New(fault.Unavailable, "the disk of the blob storage is full"), err)
	} else if err != nil {
		return errors.Join(fault.New(fault.Unavailable, "the blob storage does not answer, or does not take writes"), err)
	}
	var readOnly string
	if err := s.pool.QueryRow(ctx, "SHOW transaction_read_only").Scan(&readOnly); err != nil {
		return errors.Join(fault.New(fault.Unavailable, "the database does not answer"), err)
	} else if readOnly == "on" {
		s.pool.Reset() // After a failover, new connections find the primary.
		return fault.New(fault.Unavailable, "the database is read-only: it is a standby, or its disk is full")
	}
	return nil
}

func badCursor(cursor string) error {
	return fault.WithRemedy(fault.New(fault.InvalidRequest, "the cursor %s is not one of this list", options.Quote(cursor)), fault.FollowNext)
}
