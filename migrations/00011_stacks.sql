-- +goose Up

-- A stack is an image whose blob is a manifest, and whose samples are those of other images.
-- A member's reference is checked at the commit, since its row is deleted first, and then the stacks that need it.
CREATE TABLE stack_members (
    stack  text COLLATE "C" NOT NULL REFERENCES images ON DELETE CASCADE,
    number integer NOT NULL, -- in the manifest
    member text COLLATE "C" NOT NULL REFERENCES images DEFERRABLE INITIALLY DEFERRED,
    PRIMARY KEY (stack, number)
);

CREATE INDEX stack_members_by_member ON stack_members (member);
