-- +goose Up

-- The images that an earlier version described. Each is described again from its file when it is first shown.
-- The first default marks the rows that are there without rewriting them.
ALTER TABLE images ADD outdated boolean NOT NULL DEFAULT true;
ALTER TABLE images ALTER outdated SET DEFAULT false;
