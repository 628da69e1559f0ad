CREATE TABLE monitors (
    suite       TEXT PRIMARY KEY,
    started_at  BIGINT NOT NULL,
    heard_at    BIGINT NOT NULL,
    scored      BIGINT NOT NULL DEFAULT 0,
    version     TEXT NOT NULL,
    definitions BYTEA NOT NULL,
    bundle      BYTEA
);

-- position is null until the event is scored.
CREATE TABLE events (
    id           BIGSERIAL PRIMARY KEY,
    suite        TEXT NOT NULL,
    request_id   TEXT NOT NULL,
    happened_at  BIGINT NOT NULL,
    received_at  BIGINT NOT NULL,
    position     BIGINT,
    body         BYTEA NOT NULL,
    result       BYTEA,
    UNIQUE (suite, request_id)
);
CREATE INDEX events_waiting ON events (suite, id, received_at) WHERE position IS NULL;
CREATE INDEX events_scored ON events (suite, position) WHERE position IS NOT NULL;
CREATE INDEX events_by_age ON events (suite, received_at);

-- value is null where the metric failed.
CREATE TABLE scores (
    event_id     BIGINT NOT NULL,
    metric       TEXT NOT NULL,
    suite        TEXT NOT NULL,
    position     BIGINT NOT NULL,
    happened_at  BIGINT NOT NULL,
    conversation TEXT,
    counted      BOOLEAN NOT NULL,
    value        DOUBLE PRECISION,
    PRIMARY KEY (event_id, metric)
);
CREATE INDEX scores_by_time ON scores (suite, metric, happened_at);
CREATE INDEX scores_by_position ON scores (suite, metric, position);
CREATE INDEX scores_by_conversation ON scores (suite, metric, conversation, position) WHERE conversation IS NOT NULL;

-- held is set aside for calls in flight; held_at is when the last began.
CREATE TABLE spending (
    suite   TEXT NOT NULL,
    day     TEXT NOT NULL,
    spent   DOUBLE PRECISION NOT NULL,
    held    DOUBLE PRECISION NOT NULL,
    held_at BIGINT NOT NULL,
    PRIMARY KEY (suite, day)
);

CREATE TABLE alerts (
    suite   TEXT NOT NULL,
    key     TEXT NOT NULL,
    version BIGINT NOT NULL,
    state   BYTEA NOT NULL,
    PRIMARY KEY (suite, key)
);

CREATE TABLE incidents (
    id         BIGSERIAL PRIMARY KEY,
    suite      TEXT NOT NULL,
    key        TEXT NOT NULL,
    kind       TEXT NOT NULL,
    metric     TEXT NOT NULL,
    title      TEXT NOT NULL,
    detail     TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    ended_at   BIGINT
);
CREATE INDEX incidents_by_suite ON incidents (suite, key);

CREATE TABLE outbox (
    id         BIGSERIAL PRIMARY KEY,
    suite      TEXT NOT NULL,
    channel    TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    due_at     BIGINT NOT NULL,
    body       BYTEA NOT NULL
);
