SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE TYPE public.river_job_state AS ENUM (
    'available',
    'cancelled',
    'completed',
    'discarded',
    'pending',
    'retryable',
    'running',
    'scheduled'
);
CREATE FUNCTION public.delete_items() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM items WHERE job = OLD.id;
    RETURN NULL;
END $$;
CREATE FUNCTION public.river_job_state_in_bitmask(bitmask bit, state public.river_job_state) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE state
        WHEN 'available' THEN get_bit(bitmask, 7)
        WHEN 'cancelled' THEN get_bit(bitmask, 6)
        WHEN 'completed' THEN get_bit(bitmask, 5)
        WHEN 'discarded' THEN get_bit(bitmask, 4)
        WHEN 'pending'   THEN get_bit(bitmask, 3)
        WHEN 'retryable' THEN get_bit(bitmask, 2)
        WHEN 'running'   THEN get_bit(bitmask, 1)
        WHEN 'scheduled' THEN get_bit(bitmask, 0)
        ELSE 0
    END = 1;
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.discarded_blobs (
    id bigint NOT NULL,
    key text NOT NULL,
    image text
);
ALTER TABLE public.discarded_blobs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.discarded_blobs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.history (
    step interval NOT NULL,
    at timestamp with time zone NOT NULL,
    node uuid NOT NULL,
    tally json NOT NULL
);
CREATE TABLE public.images (
    id text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    name text NOT NULL,
    bytes bigint NOT NULL,
    info json NOT NULL,
    dtype text DEFAULT ''::text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    uploaded_at timestamp with time zone DEFAULT now() NOT NULL,
    lower_name text GENERATED ALWAYS AS (lower(name)) STORED
);
ALTER TABLE public.images ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.images_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.installation (
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    swept_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.items (
    job uuid NOT NULL,
    index integer NOT NULL,
    image text NOT NULL COLLATE pg_catalog."C",
    other_images text[],
    options json NOT NULL,
    state text DEFAULT 'queued'::text NOT NULL,
    lone_runs integer DEFAULT 0 NOT NULL,
    result json,
    tally json,
    backend text,
    error json,
    output_key text,
    output_bytes bigint
);
CREATE TABLE public.jobs (
    id uuid NOT NULL,
    kind text NOT NULL,
    state text NOT NULL,
    options json DEFAULT '{}'::json NOT NULL,
    zones json,
    total integer NOT NULL,
    done integer DEFAULT 0 NOT NULL,
    failed integer DEFAULT 0 NOT NULL,
    tally json,
    pooled json,
    pass integer DEFAULT 0 NOT NULL,
    pass_waiting integer[],
    pass_counts json,
    idempotency_key bytea,
    request_digest bytea,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    CONSTRAINT jobs_check CHECK (((done + failed) <= total))
);
CREATE TABLE public.nodes (
    id uuid NOT NULL,
    name text NOT NULL,
    devices json NOT NULL,
    seen_at timestamp with time zone NOT NULL
);
CREATE TABLE public.river_job (
    id bigint NOT NULL,
    state public.river_job_state DEFAULT 'available'::public.river_job_state NOT NULL,
    attempt smallint DEFAULT 0 NOT NULL,
    max_attempts smallint DEFAULT 25 NOT NULL,
    attempted_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finalized_at timestamp with time zone,
    scheduled_at timestamp with time zone DEFAULT now() NOT NULL,
    priority smallint DEFAULT 1 NOT NULL,
    args jsonb NOT NULL,
    attempted_by text[],
    errors jsonb[],
    kind text NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    queue text DEFAULT 'default'::text NOT NULL,
    tags character varying(255)[] DEFAULT '{}'::character varying[] NOT NULL,
    unique_key bytea,
    unique_states bit(8),
    CONSTRAINT finalized_or_finalized_at_null CHECK ((((finalized_at IS NULL) AND (state <> ALL (ARRAY['cancelled'::public.river_job_state, 'completed'::public.river_job_state, 'discarded'::public.river_job_state]))) OR ((finalized_at IS NOT NULL) AND (state = ANY (ARRAY['cancelled'::public.river_job_state, 'completed'::public.river_job_state, 'discarded'::public.river_job_state]))))),
    CONSTRAINT kind_length CHECK (((char_length(kind) > 0) AND (char_length(kind) < 128))),
    CONSTRAINT max_attempts_is_positive CHECK ((max_attempts > 0)),
    CONSTRAINT priority_in_range CHECK (((priority >= 1) AND (priority <= 4))),
    CONSTRAINT queue_length CHECK (((char_length(queue) > 0) AND (char_length(queue) < 128)))
);
CREATE SEQUENCE public.river_job_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.river_job_id_seq OWNED BY public.river_job.id;
CREATE UNLOGGED TABLE public.river_leader (
    elected_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    leader_id text NOT NULL,
    name text DEFAULT 'default'::text NOT NULL,
    CONSTRAINT leader_id_length CHECK (((char_length(leader_id) > 0) AND (char_length(leader_id) < 128))),
    CONSTRAINT name_length CHECK ((name = 'default'::text))
);
CREATE TABLE public.river_migration (
    line text NOT NULL,
    version bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT line_length CHECK (((char_length(line) > 0) AND (char_length(line) < 128))),
    CONSTRAINT version_gte_1 CHECK ((version >= 1))
);
CREATE TABLE public.river_notification (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    payload text NOT NULL,
    topic text NOT NULL,
    CONSTRAINT topic_length CHECK (((length(topic) > 0) AND (length(topic) < 128)))
);
CREATE SEQUENCE public.river_notification_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.river_notification_id_seq OWNED BY public.river_notification.id;
CREATE TABLE public.river_queue (
    name text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    paused_at timestamp with time zone,
    updated_at timestamp with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE TABLE public.subband_migrations (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE public.subband_migrations ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.subband_migrations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE ONLY public.river_job ALTER COLUMN id SET DEFAULT nextval('public.river_job_id_seq'::regclass);
ALTER TABLE ONLY public.river_notification ALTER COLUMN id SET DEFAULT nextval('public.river_notification_id_seq'::regclass);
COPY public.discarded_blobs (id, key, image) FROM stdin;
\.
COPY public.history (step, at, node, tally) FROM stdin;
00:00:02	2026-12-25 10:14:48+00	2ba59565-4196-44b0-9112-d55c0f795bbf	{"items":17,"samples":48337,"bytes":17539,"latency":{"277":1,"293":1,"298":2,"302":1,"303":1,"305":2,"313":1,"321":1,"322":1,"328":2,"330":1,"365":1,"366":1,"382":1},"device_wait":{"153":1,"159":1,"181":1,"199":1,"211":1,"212":1,"227":1,"262":1,"265":1,"293":1,"297":1,"301":1,"310":1,"321":1,"323":1,"328":1,"342":1},"batches":7,"batch_items":17,"largest_batch":3,"errors":{"not_found":1},"covers":2000000000}
00:00:30	2026-12-25 10:14:30+00	2ba59565-4196-44b0-9112-d55c0f795bbf	{"items":17,"samples":48337,"bytes":17539,"latency":{"277":1,"293":1,"298":2,"302":1,"303":1,"305":2,"313":1,"321":1,"322":1,"328":2,"330":1,"365":1,"366":1,"382":1},"device_wait":{"153":1,"159":1,"181":1,"199":1,"211":1,"212":1,"227":1,"262":1,"265":1,"293":1,"297":1,"301":1,"310":1,"321":1,"323":1,"328":1,"342":1},"batches":7,"batch_items":17,"largest_batch":3,"errors":{"not_found":1},"covers":20000000000}
00:10:00	2026-12-25 10:10:00+00	2ba59565-4196-44b0-9112-d55c0f795bbf	{"items":17,"samples":48337,"bytes":17539,"latency":{"277":1,"293":1,"298":2,"302":1,"303":1,"305":2,"313":1,"321":1,"322":1,"328":2,"330":1,"365":1,"366":1,"382":1},"device_wait":{"153":1,"159":1,"181":1,"199":1,"211":1,"212":1,"227":1,"262":1,"265":1,"293":1,"297":1,"301":1,"310":1,"321":1,"323":1,"328":1,"342":1},"batches":7,"batch_items":17,"largest_batch":3,"errors":{"not_found":1},"covers":290000000000}
\.
COPY public.images (id, "position", name, bytes, info, dtype, created_at, uploaded_at) FROM stdin;
8468a95a4d762b81b7e720666bb97343eead82be2766de81b97312b793f5e053	1	first.j2c	11438	{"container":"j2k","coder":"ht","width":97,"height":61,"frames":1,"components":[{"width":97,"height":61,"depth":8,"signed":false,"subsampling":[1,1]},{"width":97,"height":61,"depth":8,"signed":false,"subsampling":[1,1]},{"width":97,"height":61,"depth":8,"signed":false,"subsampling":[1,1]}],"offset":[0,0],"tile_size":[97,61],"tiles":1,"levels":3,"layers":1,"progression":"RPCL","reversible":true,"color_transform":true,"block_size":[64,64],"block_modes":[],"precinct_sizes":[[32768,32768],[32768,32768],[32768,32768],[32768,32768]],"bands":3,"palette":false,"alpha":false,"icc_bytes":0,"warnings":[]}		2026-12-25 10:14:48.419638+00	2026-12-25 10:14:48.419638+00
d8f980b9d1e3d7ca41304d7f00f93ffd5820e70f868de912f7509fc4039be76f	2		551	{"container":"j2k","coder":"ht","width":64,"height":64,"frames":1,"components":[{"width":64,"height":64,"depth":16,"signed":false,"subsampling":[1,1]}],"offset":[0,0],"tile_size":[64,64],"tiles":1,"levels":5,"layers":1,"progression":"RPCL","reversible":true,"color_transform":false,"block_size":[64,64],"block_modes":[],"precinct_sizes":[[32768,32768],[32768,32768],[32768,32768],[32768,32768],[32768,32768],[32768,32768]],"bands":1,"palette":false,"alpha":false,"icc_bytes":0,"warnings":[]}		2026-12-25 10:14:48.459784+00	2026-12-25 10:14:48.459784+00
1285d5d5bd056255d973d4caf344d9a3a6641fff8b7b43380a81d9bdbafb3a92	3		8	{"container":"raw","coder":"none","width":2,"height":1,"frames":1,"components":[{"width":2,"height":1,"depth":32,"signed":true,"float":true,"subsampling":[1,1]}],"offset":[0,0],"tile_size":[2,1],"tiles":1,"levels":0,"layers":0,"progression":"","reversible":false,"color_transform":false,"block_size":[0,0],"block_modes":[],"precinct_sizes":[],"bands":1,"palette":false,"alpha":false,"icc_bytes":0,"dtype":"float32","warnings":[]}	float32	2026-12-25 10:14:48.480846+00	2026-12-25 10:14:48.480846+00
\.
COPY public.installation (created_at, swept_at) FROM stdin;
2026-12-25 10:14:48.134367+00	2026-12-25 10:14:48.134367+00
\.
COPY public.items (job, index, image, other_images, options, state, lone_runs, result, tally, backend, error, output_key, output_bytes) FROM stdin;
01a2acb2-2f47-7541-aff5-f60869095c47	0	8468a95a4d762b81b7e720666bb97343eead82be2766de81b97312b793f5e053	\N	{"name":"first.j2c"}	succeeded	0	{"job":"01a2acb2-2f47-7541-aff5-f60869095c47","image":"8468a95a4d762b81b7e720666bb97343eead82be2766de81b97312b793f5e053","region":[0,0,97,61],"reduce":0,"level":0,"frame":0,"frames":1,"bands":[{"name":"b1","count":5917,"sum":882973,"mean":149.2264661145851,"min":0,"max":255,"var":4349.850352443207,"std":65.95339530640715,"sum_exact":"882973","masked_pixels":0,"valid_percent":100},{"name":"b2","count":5917,"sum":897686,"mean":151.7130302518168,"min":0,"max":255,"var":3460.8924666837224,"std":58.82935038468233,"sum_exact":"897686","masked_pixels":0,"valid_percent":100},{"name":"b3","count":5917,"sum":869364,"mean":146.9264830150414,"min":0,"max":255,"var":4395.090927853903,"std":66.29548195657003,"sum_exact":"869364","masked_pixels":0,"valid_percent":100}],"backend":{"kind":"cpu","device":"amd64 CPU, 2 threads","cache":"miss"},"warnings":[],"timings_ms":{"queue":0.009,"prepare":0.179,"execute":15.049}}\n	\N	\N	\N	\N	\N
01a2acb2-2fa8-79da-9c0f-b56d30f61004	0	d8f980b9d1e3d7ca41304d7f00f93ffd5820e70f868de912f7509fc4039be76f	\N	{"region":[1,2,30,40],"percentiles":[50]}	succeeded	0	{"job":"01a2acb2-2fa8-79da-9c0f-b56d30f61004","image":"d8f980b9d1e3d7ca41304d7f00f93ffd5820e70f868de912f7509fc4039be76f","region":[1,2,30,40],"reduce":0,"level":0,"frame":0,"frames":1,"bands":[{"name":"b1","count":1200,"sum":72000600,"mean":60000.5,"min":60000,"max":60001,"var":0.25,"std":0.5,"sum_exact":"72000600","masked_pixels":0,"valid_percent":100,"percentile_50":60000.5}],"applied":{"percentiles":[50],"method":"linear"},"backend":{"kind":"cpu","device":"amd64 CPU, 2 threads","cache":"miss"},"warnings":[],"timings_ms":{"queue":66.862,"prepare":0.24,"execute":0.541}}\n	{"bands":[{"name":"b1","axis":{"domain":0,"scale":1,"offset":0,"whole":true},"pixels":1200,"count":1200,"min":"2147543648","max":"2147543649","sum":"0x.89548bp+27","squares":"0x.fb7616d916p+42","values":"4NSDgAjYBAHYBA=="}]}	cpu	\N	\N	\N
01a2acb2-2fa8-79da-9c0f-b56d30f61004	1	d8f980b9d1e3d7ca41304d7f00f93ffd5820e70f868de912f7509fc4039be76f	\N	{"percentiles":[50]}	succeeded	0	{"job":"01a2acb2-2fa8-79da-9c0f-b56d30f61004","image":"d8f980b9d1e3d7ca41304d7f00f93ffd5820e70f868de912f7509fc4039be76f","region":[0,0,64,64],"reduce":0,"level":0,"frame":0,"frames":1,"bands":[{"name":"b1","count":4096,"sum":245762048,"mean":60000.5,"min":60000,"max":60001,"var":0.25,"std":0.5,"sum_exact":"245762048","masked_pixels":0,"valid_percent":100,"percentile_50":60000.5}],"applied":{"percentiles":[50],"method":"linear"},"backend":{"kind":"cpu","device":"amd64 CPU, 2 threads","cache":"miss"},"warnings":[],"timings_ms":{"queue":67.541,"prepare":0.029,"execute":0.376}}\n	{"bands":[{"name":"b1","axis":{"domain":0,"scale":1,"offset":0,"whole":true},"pixels":4096,"count":4096,"min":"2147543648","max":"2147543649","sum":"0x.ea608p+28","squares":"0x.d6948e608p+44","values":"4NSDgAiAEAGAEA=="}]}	cpu	\N	\N	\N
01a2acb2-2fa8-79da-9c0f-b56d30f61004	2	1285d5d5bd056255d973d4caf344d9a3a6641fff8b7b43380a81d9bdbafb3a92	\N	{"percentiles":[50]}	succeeded	0	{"job":"01a2acb2-2fa8-79da-9c0f-b56d30f61004","image":"1285d5d5bd056255d973d4caf344d9a3a6641fff8b7b43380a81d9bdbafb3a92","region":[0,0,2,1],"reduce":0,"level":0,"frame":0,"frames":1,"bands":[{"name":"b1","count":2,"sum":3.5,"mean":1.75,"min":1,"max":2.5,"var":0.5625,"std":0.75,"sum_exact":null,"masked_pixels":0,"valid_percent":100,"percentile_50":1.75}],"applied":{"percentiles":[50],"method":"linear"},"backend":{"kind":"cpu","device":"amd64 CPU, 2 threads","cache":"bypass"},"warnings":[],"timings_ms":{"queue":67.94,"prepare":0.028,"execute":0.03}}\n	{"bands":[{"name":"b1","axis":{"domain":2,"scale":1,"offset":0},"pixels":2,"count":2,"min":"3212836864","max":"3223322624","sum":"0x.ep+2","squares":"0x.e8p+3"}]}	cpu	\N	\N	\N
01a2acb2-2fa8-79da-9c0f-b56d30f61004	3	0000000000000000000000000000000000000000000000000000000000000000	\N	{"percentiles":[50]}	failed	0	\N	\N	\N	{"code":"not_found","detail":"no image has the id \\"0000000000000000000000000000000000000000000000000000000000000000\\": upload the file with POST /v1/images, and use the id in the answer"}	\N	\N
01a2acb2-2fc2-7586-b4af-d81591b92944	0	d8f980b9d1e3d7ca41304d7f00f93ffd5820e70f868de912f7509fc4039be76f	\N	{}	succeeded	0	{"job":"01a2acb2-2fc2-7586-b4af-d81591b92944","image":"d8f980b9d1e3d7ca41304d7f00f93ffd5820e70f868de912f7509fc4039be76f","region":[0,0,64,64],"reduce":0,"level":0,"frame":0,"frames":1,"pixels":{"format":"npy","dtype":"uint16","shape":[64,64]},"backend":{"kind":"cpu","device":"amd64 CPU, 2 threads","cache":"hit"},"warnings":[],"timings_ms":{"queue":73.821,"prepare":0.05,"execute":0.113}}\n	\N	\N	\N	outputs/44/01a2acb2-2fc2-7586-b4af-d81591b92944-0-7WJFDXTR	8320
01a2acb2-2ff5-7589-bff1-a6f78842bf24	0	d8f980b9d1e3d7ca41304d7f00f93ffd5820e70f868de912f7509fc4039be76f	\N	{}	succeeded	0	{"job":"01a2acb2-2ff5-7589-bff1-a6f78842bf24","image":"d8f980b9d1e3d7ca41304d7f00f93ffd5820e70f868de912f7509fc4039be76f","region":[0,0,64,64],"reduce":0,"level":0,"frame":0,"frames":1,"validation":{"valid":true,"coding":{"container":"j2k","coder":"ht","width":64,"height":64,"frames":1,"components":[{"width":64,"height":64,"depth":16,"signed":false,"subsampling":[1,1]}],"offset":[0,0],"tile_size":[64,64],"tiles":1,"levels":5,"layers":1,"progression":"RPCL","reversible":true,"color_transform":false,"block_size":[64,64],"block_modes":[],"precinct_sizes":[[32768,32768],[32768,32768],[32768,32768],[32768,32768],[32768,32768],[32768,32768]],"bands":1,"palette":false,"alpha":false,"icc_bytes":0,"warnings":[]},"departures":[],"departure_count":0,"damaged_tiles":[],"damaged_tile_count":0,"sha256":"d2b165d097c4bde8a049f3f2677556c8ce73441e1b5042fc6127c81378680de7","component_sha256":["a20c258b9d68d8f0bb2615291a90e10e3c9f903041ee838f09be03bd9d25a6a1"]},"backend":{"kind":"cpu","device":"amd64 CPU, 2 threads","cache":"bypass"},"warnings":[],"timings_ms":{"queue":149.825,"prepare":0,"execute":0.543}}\n	\N	\N	\N	\N	\N
01a2acb2-32de-76fd-89f1-26f3615f92b7	0	8468a95a4d762b81b7e720666bb97343eead82be2766de81b97312b793f5e053	\N	{}	queued	0	\N	\N	\N	\N	\N	\N
01a2acb2-32de-76fd-89f1-26f3615f92b7	1	8468a95a4d762b81b7e720666bb97343eead82be2766de81b97312b793f5e053	\N	{}	queued	0	\N	\N	\N	\N	\N	\N
\.
COPY public.jobs (id, kind, state, options, zones, total, done, failed, tally, pooled, pass, pass_waiting, pass_counts, idempotency_key, request_digest, created_at, started_at, finished_at) FROM stdin;
01a2acb2-2f47-7541-aff5-f60869095c47	stats	succeeded	{}	\N	1	1	0	\N	{"bands":[{"name":"b1","count":5917,"sum":882973,"mean":149.2264661145851,"min":0,"max":255,"var":4349.850352443207,"std":65.95339530640715,"sum_exact":"882973","masked_pixels":0,"valid_percent":100},{"name":"b2","count":5917,"sum":897686,"mean":151.7130302518168,"min":0,"max":255,"var":3460.8924666837224,"std":58.82935038468233,"sum_exact":"897686","masked_pixels":0,"valid_percent":100},{"name":"b3","count":5917,"sum":869364,"mean":146.9264830150414,"min":0,"max":255,"var":4395.090927853903,"std":66.29548195657003,"sum_exact":"869364","masked_pixels":0,"valid_percent":100}],"warnings":null}	0	\N	\N	\N	\N	2026-12-25 10:14:48.404318+00	2026-12-25 10:14:48.404318+00	2026-12-25 10:14:48.419638+00
01a2acb2-2fc2-7586-b4af-d81591b92944	decode	succeeded	{}	\N	1	1	0	{"bands":[]}	\N	0	\N	\N	\N	\N	2026-12-25 10:14:48.516068+00	2026-12-25 10:14:48.576134+00	2026-12-25 10:14:48.71083+00
01a2acb2-2ff5-7589-bff1-a6f78842bf24	validate	succeeded	{}	\N	1	1	0	{"bands":[]}	\N	0	\N	\N	\N	\N	2026-12-25 10:14:48.565578+00	2026-12-25 10:14:48.633948+00	2026-12-25 10:14:48.747722+00
01a2acb2-2fa8-79da-9c0f-b56d30f61004	stats	succeeded	{"percentiles":[50]}	\N	4	3	1	{"bands":[{"name":"b1","axis":{"domain":5,"scale":1,"offset":0},"pixels":5298,"count":5298,"min":"13830554455654793216","max":"13901851325085253632","sum":"0x.978562dcp+29","squares":"0x.8ab90a0b62fap+45","search":{"cells":[{"low":13901851187646300160,"high":13901851187646300160,"below":2,"count":2648}]}}]}	{"bands":[{"name":"b1","count":5298,"sum":317762651.5,"mean":59977.850415251036,"min":1,"max":60001,"var":1358434.0193854447,"std":1165.5187769338788,"sum_exact":null,"masked_pixels":0,"valid_percent":100,"percentile_50":60000}],"warnings":null}	4	\N	\N	\N	\N	2026-12-25 10:14:48.489239+00	2026-12-25 10:14:48.523862+00	2026-12-25 10:14:48.96124+00
01a2acb2-32de-76fd-89f1-26f3615f92b7	stats	queued	{}	\N	2	0	0	\N	\N	0	\N	\N	\N	\N	2026-12-25 10:14:49.313392+00	\N	\N
\.
COPY public.nodes (id, name, devices, seen_at) FROM stdin;
\.
COPY public.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) FROM stdin;
1	completed	1	32767	2026-12-25 10:14:48.511152+00	2026-12-25 10:14:48.497028+00	2026-12-25 10:14:48.603349+00	2026-12-25 10:14:48.497028+00	1	{"to": 4, "job": "01a2acb2-2fa8-79da-9c0f-b56d30f61004", "from": 0}	{subband-4ZQYCVVUWZAJ3DRSIR3PZWPQD5}	\N	subband_chunk	{}	default	{}	\N	\N
2	completed	1	32767	2026-12-25 10:14:48.561117+00	2026-12-25 10:14:48.530599+00	2026-12-25 10:14:48.727867+00	2026-12-25 10:14:48.530599+00	1	{"to": 1, "job": "01a2acb2-2fc2-7586-b4af-d81591b92944", "from": 0}	{subband-4ZQYCVVUWZAJ3DRSIR3PZWPQD5}	\N	subband_chunk	{}	default	{}	\N	\N
3	completed	1	32767	2026-12-25 10:14:48.612394+00	2026-12-25 10:14:48.577927+00	2026-12-25 10:14:48.775022+00	2026-12-25 10:14:48.577927+00	1	{"to": 4, "job": "01a2acb2-2fa8-79da-9c0f-b56d30f61004", "from": 0, "pass": 1}	{subband-4ZQYCVVUWZAJ3DRSIR3PZWPQD5}	\N	subband_chunk	{}	default	{}	\N	\N
4	completed	1	32767	2026-12-25 10:14:48.623096+00	2026-12-25 10:14:48.581878+00	2026-12-25 10:14:48.759751+00	2026-12-25 10:14:48.581878+00	1	{"to": 1, "job": "01a2acb2-2ff5-7589-bff1-a6f78842bf24", "from": 0}	{subband-4ZQYCVVUWZAJ3DRSIR3PZWPQD5}	\N	subband_chunk	{}	default	{}	\N	\N
5	completed	1	32767	2026-12-25 10:14:48.776756+00	2026-12-25 10:14:48.765824+00	2026-12-25 10:14:48.835348+00	2026-12-25 10:14:48.765824+00	1	{"to": 4, "job": "01a2acb2-2fa8-79da-9c0f-b56d30f61004", "from": 0, "pass": 2}	{subband-4ZQYCVVUWZAJ3DRSIR3PZWPQD5}	\N	subband_chunk	{}	default	{}	\N	\N
6	completed	1	32767	2026-12-25 10:14:48.837506+00	2026-12-25 10:14:48.824255+00	2026-12-25 10:14:48.938867+00	2026-12-25 10:14:48.824255+00	1	{"to": 4, "job": "01a2acb2-2fa8-79da-9c0f-b56d30f61004", "from": 0, "pass": 3}	{subband-4ZQYCVVUWZAJ3DRSIR3PZWPQD5}	\N	subband_chunk	{}	default	{}	\N	\N
7	completed	1	32767	2026-12-25 10:14:48.939314+00	2026-12-25 10:14:48.92747+00	2026-12-25 10:14:48.965919+00	2026-12-25 10:14:48.92747+00	1	{"to": 4, "job": "01a2acb2-2fa8-79da-9c0f-b56d30f61004", "from": 0, "pass": 4}	{subband-4ZQYCVVUWZAJ3DRSIR3PZWPQD5}	\N	subband_chunk	{}	default	{}	\N	\N
8	available	0	32767	\N	2026-12-25 10:14:49.332032+00	\N	2026-12-25 10:14:49.332032+00	1	{"to": 2, "job": "01a2acb2-32de-76fd-89f1-26f3615f92b7", "from": 0}	\N	\N	subband_chunk	{}	default	{}	\N	\N
\.
COPY public.river_leader (elected_at, expires_at, leader_id, name) FROM stdin;
\.
COPY public.river_migration (line, version, created_at) FROM stdin;
main	1	2026-12-25 10:14:47.923756+00
main	2	2026-12-25 10:14:47.946511+00
main	3	2026-12-25 10:14:48.003979+00
main	4	2026-12-25 10:14:48.008827+00
main	5	2026-12-25 10:14:48.025697+00
main	6	2026-12-25 10:14:48.075511+00
main	7	2026-12-25 10:14:48.086818+00
main	8	2026-12-25 10:14:48.122382+00
\.
COPY public.river_notification (id, created_at, payload, topic) FROM stdin;
\.
COPY public.river_queue (name, created_at, metadata, paused_at, updated_at) FROM stdin;
default	2026-12-25 10:14:48.347305+00	{}	\N	2026-12-25 10:14:48.347305+00
\.
COPY public.subband_migrations (id, version_id, is_applied, tstamp) FROM stdin;
1	0	t	2026-12-25 10:14:47.901588
2	1	t	2026-12-25 10:14:48.132619
3	2	t	2026-12-25 10:14:48.134367
4	3	t	2026-12-25 10:14:48.223271
\.
SELECT pg_catalog.setval('public.discarded_blobs_id_seq', 1, false);
SELECT pg_catalog.setval('public.images_position_seq', 3, true);
SELECT pg_catalog.setval('public.river_job_id_seq', 8, true);
SELECT pg_catalog.setval('public.river_notification_id_seq', 1, false);
SELECT pg_catalog.setval('public.subband_migrations_id_seq', 4, true);
ALTER TABLE ONLY public.discarded_blobs
    ADD CONSTRAINT discarded_blobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (step, at, node);
ALTER TABLE ONLY public.images
    ADD CONSTRAINT images_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.images
    ADD CONSTRAINT images_position_key UNIQUE ("position");
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (job, index);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.river_job
    ADD CONSTRAINT river_job_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.river_leader
    ADD CONSTRAINT river_leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.river_migration
    ADD CONSTRAINT river_migration_pkey1 PRIMARY KEY (line, version);
ALTER TABLE ONLY public.river_notification
    ADD CONSTRAINT river_notification_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.river_queue
    ADD CONSTRAINT river_queue_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.subband_migrations
    ADD CONSTRAINT subband_migrations_pkey PRIMARY KEY (id);
CREATE INDEX images_by_upload ON public.images USING btree (uploaded_at);
CREATE INDEX items_by_image ON public.items USING btree (image);
CREATE INDEX items_by_other_image ON public.items USING gin (other_images) WHERE (other_images IS NOT NULL);
CREATE INDEX items_by_output ON public.items USING btree (output_key) WHERE (output_key IS NOT NULL);
CREATE INDEX items_failed ON public.items USING btree (job, index) WHERE (state = 'failed'::text);
CREATE UNIQUE INDEX jobs_by_idempotency_key ON public.jobs USING btree (idempotency_key) WHERE (idempotency_key IS NOT NULL);
CREATE INDEX jobs_by_state ON public.jobs USING btree (state, id) WHERE (state <> 'succeeded'::text);
CREATE INDEX jobs_unfinished ON public.jobs USING btree (id) WHERE (finished_at IS NULL);
CREATE INDEX river_job_args_index ON public.river_job USING gin (args);
CREATE INDEX river_job_kind ON public.river_job USING btree (kind);
CREATE INDEX river_job_metadata_index ON public.river_job USING gin (metadata);
CREATE INDEX river_job_prioritized_fetching_index ON public.river_job USING btree (state, queue, priority, scheduled_at, id);
CREATE INDEX river_job_state_and_finalized_at_index ON public.river_job USING btree (state, finalized_at) WHERE (finalized_at IS NOT NULL);
CREATE UNIQUE INDEX river_job_unique_idx ON public.river_job USING btree (unique_key) WHERE ((unique_key IS NOT NULL) AND (unique_states IS NOT NULL) AND public.river_job_state_in_bitmask(unique_states, state));
CREATE INDEX river_notification_created_at_idx ON public.river_notification USING btree (created_at);
CREATE INDEX river_notification_topic_id_idx ON public.river_notification USING btree (topic, id);
CREATE TRIGGER delete_items AFTER DELETE ON public.jobs FOR EACH ROW EXECUTE FUNCTION public.delete_items();
