-- +goose Up

-- Bodies are json, not jsonb: their digits and key order must come back as they were written.

CREATE TABLE images (
    id         text COLLATE "C" PRIMARY KEY, -- the SHA-256 of the file
    position   bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    name       text NOT NULL,
    bytes      bigint NOT NULL,
    info       json NOT NULL,
    dtype      text NOT NULL DEFAULT '', -- how a headerless file is read
    created_at timestamptz NOT NULL DEFAULT now(),
    uploaded_at timestamptz NOT NULL DEFAULT now() -- last, to within a second
);

CREATE INDEX images_by_upload ON images (uploaded_at);

CREATE TABLE jobs (
    id              uuid PRIMARY KEY, -- version 7, so in order of creation
    kind            text NOT NULL,
    state           text NOT NULL,
    options         json NOT NULL DEFAULT '{}',
    zones           json, -- apart from the other options, since they may be large
    total           integer NOT NULL,
    done            integer NOT NULL DEFAULT 0,
    failed          integer NOT NULL DEFAULT 0,
    tally           json, -- the merged tallies of the items that succeeded
    pooled          json, -- the statistics of that tally
    pass            integer NOT NULL DEFAULT 0, -- counts the further passes that exact distributions took
    pass_waiting    integer[], -- while one runs: its chunks that are yet to be counted, by their first index
    pass_counts     json, -- and the counts of the others
    idempotency_key bytea, -- its SHA-256
    request_digest  bytea,
    created_at      timestamptz NOT NULL DEFAULT now(),
    started_at      timestamptz,
    finished_at     timestamptz,
    CHECK (done + failed <= total)
);

CREATE UNIQUE INDEX jobs_by_idempotency_key ON jobs (idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX jobs_unfinished ON jobs (id) WHERE finished_at IS NULL;

CREATE TABLE items (
    job          uuid NOT NULL, -- no reference, whose check would double the time to create a job: see delete_items
    index        integer NOT NULL,
    image        text COLLATE "C" NOT NULL, -- no reference: an item may name an image that is unknown or deleted
    other_images text[], -- of an input that names several
    options      json NOT NULL, -- the input's over the job's
    state        text NOT NULL DEFAULT 'queued',
    lone_runs    integer NOT NULL DEFAULT 0, -- how often it was started alone, after its chunk failed
    result       json,
    tally        json, -- the exact moments behind the result
    backend      text, -- that gave the result; further passes must count the very same values
    error        json,
    output_key   text,
    output_bytes bigint,
    PRIMARY KEY (job, index)
);

CREATE INDEX items_by_image ON items (image);
CREATE INDEX items_by_output ON items (output_key) WHERE output_key IS NOT NULL;
CREATE INDEX items_by_other_image ON items USING gin (other_images) WHERE other_images IS NOT NULL;

-- +goose StatementBegin
CREATE FUNCTION delete_items() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM items WHERE job = OLD.id;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER delete_items AFTER DELETE ON jobs FOR EACH ROW EXECUTE FUNCTION delete_items();

-- Blobs whose rows are gone, noted in the same transaction so that a crash cannot strand them.
CREATE TABLE discarded_blobs (
    id    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key   text NOT NULL,
    image text -- set when the blob is this image's file, which an upload may bring back
);

-- One row, about the database itself.
CREATE TABLE installation (
    created_at timestamptz NOT NULL DEFAULT now(),
    swept_at   timestamptz NOT NULL DEFAULT now() -- when a node last looked for blobs that no row names
);

INSERT INTO installation DEFAULT VALUES;
