-- +goose Up

-- A result with many zones is megabytes long, and its request waits while it is compressed. LZ4 is several times
-- as fast as the default method, which a server that was built without it keeps. Stored values stay as they are.
-- +goose StatementBegin
DO $$
BEGIN
    ALTER TABLE items ALTER result SET COMPRESSION lz4;
    ALTER TABLE jobs ALTER zones SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;
END $$;
-- +goose StatementEnd
