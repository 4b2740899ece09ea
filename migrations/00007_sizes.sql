-- Sizes let a reader claim memory before it reads a large row, and the summary lets it leave one unread.

-- +goose Up
ALTER TABLE items ADD bytes bigint GENERATED ALWAYS AS (octet_length(options::text) + coalesce(octet_length(result::text), 0)) STORED;

-- The pooled statistics without their histograms; and without any band, if even then they are large.
-- Within a JSON string a quote is escaped, so the pattern matches nothing but the member.
-- +goose StatementBegin
CREATE FUNCTION summarise_pooled(pooled json) RETURNS json LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT CASE WHEN octet_length(brief) <= 262144 THEN brief::json ELSE ('{"warnings":' || coalesce((pooled -> 'warnings')::text, 'null') || '}')::json END
    FROM regexp_replace(pooled::text, ',"histogram":\[\[[^]]*\],\[[^]]*\]\]', '', 'g') AS brief
$$;
-- +goose StatementEnd

ALTER TABLE jobs
    ADD pooled_bytes bigint GENERATED ALWAYS AS (octet_length(pooled::text)) STORED,
    ADD pooled_summary json GENERATED ALWAYS AS (summarise_pooled(pooled)) STORED;
