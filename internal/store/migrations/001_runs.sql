-- Times are microseconds since 1970.

CREATE TABLE runs (
    id         TEXT PRIMARY KEY,
    suite      TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    header     BYTEA NOT NULL
);
CREATE INDEX runs_by_suite ON runs (suite, started_at);

-- A block holds consecutive results as JSON Lines.
CREATE TABLE result_blocks (
    run_id      TEXT NOT NULL,
    first_index BIGINT NOT NULL,
    body        BYTEA NOT NULL,
    PRIMARY KEY (run_id, first_index)
);

-- One process journals a run in blocks, a row a commit. Several journal it in entries.
CREATE TABLE journal_blocks (
    id     BIGSERIAL PRIMARY KEY,
    run_id TEXT NOT NULL,
    body   BYTEA NOT NULL
);
CREATE INDEX journal_blocks_by_run ON journal_blocks (run_id, id);

CREATE TABLE journal_entries (
    run_id TEXT NOT NULL,
    key    BYTEA NOT NULL,
    value  BYTEA,
    PRIMARY KEY (run_id, key)
);

CREATE TABLE cache (
    key     TEXT PRIMARY KEY,
    model   TEXT NOT NULL,
    used_at BIGINT NOT NULL,
    value   BYTEA
);

CREATE TABLE rate_limits (
    key     TEXT PRIMARY KEY,
    free_at BIGINT NOT NULL
);

CREATE TABLE documents (
    kind       TEXT NOT NULL,
    id         TEXT NOT NULL,
    suite      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    body       BYTEA NOT NULL,
    PRIMARY KEY (kind, id)
);

CREATE TABLE labels (
    suite      TEXT NOT NULL,
    metric     TEXT NOT NULL,
    key        TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    body       BYTEA NOT NULL,
    PRIMARY KEY (suite, metric, key)
);

-- A share is a run that is open to workers. These tables are used on PostgreSQL
-- alone, and go by its clock, since machines' own clocks differ.
CREATE TABLE shares (
    id      TEXT PRIMARY KEY,
    run_id  TEXT NOT NULL,
    beat_at TIMESTAMPTZ NOT NULL,
    offer   BYTEA NOT NULL
);

CREATE TABLE share_workers (
    share   TEXT NOT NULL REFERENCES shares ON DELETE CASCADE,
    worker  TEXT NOT NULL,
    beat_at TIMESTAMPTZ NOT NULL,
    state   BYTEA NOT NULL,
    PRIMARY KEY (share, worker)
);

CREATE TABLE share_outcomes (
    share TEXT NOT NULL REFERENCES shares ON DELETE CASCADE,
    task  BIGINT NOT NULL,
    body  BYTEA NOT NULL,
    PRIMARY KEY (share, task)
);
