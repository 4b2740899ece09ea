// Package migrations brings a database to the schema of this version.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"log/slog"
	"math"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed *.sql
var files embed.FS

// Up applies the migrations that the database lacks. Any number of nodes may call it at once.
func Up(ctx context.Context, pool *pgxpool.Pool) error { return upTo(ctx, pool, math.MaxInt64) }

func upTo(ctx context.Context, pool *pgxpool.Pool, version int64) error {
	// The lock holds a connection throughout, which must not be one that River's migrations wait for.
	db := stdlib.OpenDB(*pool.Config().ConnConfig)
	defer func() { _ = db.Close() }()
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 600))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithTableName("subband_migrations"), goose.WithSessionLocker(locker),
		goose.WithDisableGlobalRegistry(true),
		goose.WithGoMigrations(riverSchema(pool, 1, 8), goose.NewGoMigration(5, &goose.GoFunc{RunTx: copyNames}, nil)))
	if err != nil {
		return err
	}
	if _, err := provider.UpTo(ctx, version); err != nil {
		return fmt.Errorf("migrating the database: %w", err)
	}
	have, known, err := provider.GetVersions(ctx)
	if err == nil && have > known {
		return fmt.Errorf("the database has schema %d and this version knows only %d: run a newer Subband", have, known)
	}
	return err
}

// riverSchema is our migration that takes River's tables to riverVersion. A River release with
// a newer schema needs another of these.
func riverSchema(pool *pgxpool.Pool, version int64, riverVersion int) *goose.Migration {
	up := func(ctx context.Context, _ *sql.DB) error {
		migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return err
		}
		// A crash may have come between River's last step and goose's note of it.
		applied, err := migrator.ExistingVersions(ctx)
		if err != nil || len(applied) > 0 && applied[len(applied)-1].Version >= riverVersion {
			return err
		}
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{TargetVersion: riverVersion})
		return err
	}
	return goose.NewGoMigration(version, &goose.GoFunc{RunDB: up}, nil)
}
