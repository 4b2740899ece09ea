-- +goose Up

-- A job's zones are parsed before they are stored. As json, Postgres would parse their megabytes again, and decompress
-- them for each chunk that asks for their length.
ALTER TABLE jobs ALTER zones TYPE text;

-- A change of type resets the compression.
-- +goose StatementBegin
DO $$
BEGIN
    ALTER TABLE jobs ALTER zones SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;
END $$;
-- +goose StatementEnd
