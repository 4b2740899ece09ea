-- +goose Up

-- Pages tell the items whose image was deleted from those that failed by themselves.
CREATE INDEX deleted_items ON items (job) WHERE state = 'failed' AND error::text LIKE '%"detail":"the image was deleted%';

-- This way out is for programs alone. As a remedy, each front end words it for itself.
UPDATE items SET error = json_build_object('code', error->'code', 'detail', left(error->>'detail', -length(way_out)), 'remedy', 'store-image')
FROM (VALUES (': upload the file with POST /v1/images, and use the id in the answer')) AS advice (way_out)
WHERE state = 'failed' AND error::text LIKE '%' || way_out || '"%' AND right(error->>'detail', length(way_out)) = way_out;
