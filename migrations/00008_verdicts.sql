-- +goose Up

-- The verdict of a validate job's item. It counts only while the item's state is 'succeeded'.
ALTER TABLE items ADD valid boolean;

UPDATE items SET valid = (result->'validation'->>'valid')::boolean
    WHERE state = 'succeeded' AND job IN (SELECT id FROM jobs WHERE kind = 'validate');

CREATE INDEX invalid_items ON items (job, index) WHERE NOT valid AND state = 'succeeded';
