-- +goose Up

-- Several defaults have changed since the first release. Its items still run, are counted again for pooled
-- distributions, and are decoded again, so this writes out the options that keep their meaning. Results stay as they are.
-- Every image's info is still the release's own at this point.

WITH item AS (
    SELECT items.job, items.index, jobs.kind, items.options::jsonb AS options, items.result->'applied'->>'zones_crs' AS zones_crs,
        main.info::jsonb AS info, main.dtype, files.*
    FROM items JOIN jobs ON jobs.id = items.job JOIN images AS main ON main.id = items.image, LATERAL (
        SELECT bool_or(info->>'container' IN ('dicom', 'tiff') OR info->>'alpha' = 'true') AS may_declare,
            bool_or(info->>'container' = 'tiff' AND info->>'frames' <> '1') AS has_pages,
            bool_or(info->>'frames' <> '1') AS has_frames,
            array_agg(id) FILTER (WHERE info->'rescale' IS NOT NULL -- A slope of 1 without an intercept now gives way to a mapping.
                AND (info->>'frames' <> '1' OR (info->'rescale')::jsonb <> '{"scale": 1, "offset": 0}')) AS rescaled
        FROM images WHERE id = ANY (items.image || items.other_images)
    ) AS files
    WHERE jobs.kind IN ('stats', 'decode') AND items.state IN ('queued', 'succeeded')
), written AS (
    SELECT job, index, options, jsonb_strip_nulls(jsonb_build_object(
        -- Nothing that a file declares was left out. A nodata value of the request's now leaves the other declarations on.
        'nodata', CASE WHEN (may_declare OR options ? 'partial') AND NOT options ? 'nodata' THEN 'none' END,
        'ignore_declared', CASE WHEN (may_declare OR options ? 'partial') AND options @? '$.**.nodata' THEN true END,
        'blend', CASE WHEN options ? 'reduce' THEN true END,
        'unchecked_images', CASE WHEN options ? 'images' THEN true END,

        -- Pixels were those of the first frame, and a TIFF's statistics those of its first page. Channels were pages.
        'frame', CASE WHEN NOT options ? 'frame' AND (has_pages OR has_frames AND kind = 'decode') THEN 0 END,
        'pages_as_frames', CASE WHEN has_pages THEN true END,

        -- The compression alone told YCbCr from RGB, and a segmented palette gave its indices.
        'color', CASE WHEN options->>'color' = 'raw' OR options ? 'images' THEN NULL
            WHEN info->>'compression' IN ('33003', '33004') AND info->>'color_space' = 'YCbCr' THEN 'ycbcr'
            WHEN info->>'compression' IN ('33003', '33004') AND info->>'color_space' = 'RGB' THEN 'rgb'
            WHEN info->>'photometric' = 'PALETTE COLOR' AND info->>'palette' = 'false' THEN 'raw' END,

        -- rescale=true took only a slope and an intercept, and otherwise left the values as stored.
        'rescale', CASE WHEN options ? 'rescale' AND (options ? 'images' OR rescaled IS NULL) THEN false END,
        'images', (
            SELECT jsonb_agg(named || jsonb_build_object('options', own || jsonb_build_object('rescale', named->>'image' = ANY (coalesce(rescaled, '{}'))
                AND (own ? 'rescale' OR options ? 'rescale' AND NOT own ?| '{scale,offset}'))) ORDER BY position)
            FROM jsonb_array_elements(options->'images') WITH ORDINALITY AS listed (named, position), coalesce(named->'options', '{}') AS own
            WHERE options @? '$.**.rescale'),

        -- GeoJSON was in pixels unless it lay on the map, and a TIFF had no map. A result tells which reading was taken.
        'zones_crs', CASE WHEN options ?| '{zones,job_zones}' AND NOT options ? 'zones_crs' THEN
            coalesce(zones_crs, CASE WHEN info->>'container' = 'tiff' AND NOT options ? 'images' THEN 'pixel' END) END,
        'guess_zones_crs', CASE WHEN options ?| '{zones,job_zones}' AND NOT options ? 'zones_crs' AND zones_crs IS NULL
            AND (info ? 'transform' OR options ? 'images') THEN true END,

        -- An image remembered its dtype even if it had headers.
        'dtype', CASE WHEN NOT options ? 'images' THEN nullif(dtype, '') END
    )) AS added
    FROM item
)
UPDATE items SET options = (written.options || added)::json
FROM written WHERE items.job = written.job AND items.index = written.index AND added <> '{}';
