-- +goose Up

-- What each node did in each step of time. A step without a row is one in which the node did nothing.
CREATE TABLE history (
    step  interval NOT NULL,
    at    timestamptz NOT NULL, -- the start of the step
    node  uuid NOT NULL,
    tally json NOT NULL,
    PRIMARY KEY (step, at, node)
);

-- The running processes, so that any of them can show the devices of all.
CREATE TABLE nodes (
    id      uuid PRIMARY KEY,
    name    text NOT NULL,
    devices json NOT NULL,
    seen_at timestamptz NOT NULL
);

-- Both leave out successes, which are most of what is written.
CREATE INDEX jobs_by_state ON jobs (state, id) WHERE state <> 'succeeded';
CREATE INDEX items_failed ON items (job, index) WHERE state = 'failed';

-- A search that finds nothing reads every name, and folding them would be most of its time.
ALTER TABLE images ADD lower_name text GENERATED ALWAYS AS (lower(name)) STORED;
