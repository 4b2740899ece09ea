-- +goose Up

-- The zones that an image's page was given. The page's address names them, so that a link shows them too.
CREATE TABLE zone_files (
    image text COLLATE "C" NOT NULL REFERENCES images ON DELETE CASCADE,
    id    text COLLATE "C" NOT NULL, -- the start of the content's SHA-256
    name  text NOT NULL,
    text  bytea NOT NULL,
    PRIMARY KEY (image, id)
);
