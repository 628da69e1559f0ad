-- A production trace whose spans are being gathered. Its first `joined` parts have become events, and due_at is null if all have.
CREATE TABLE traces (
    suite         TEXT NOT NULL,
    trace_id      TEXT NOT NULL,
    heard_at      BIGINT NOT NULL,
    waiting_since BIGINT NOT NULL,
    due_at        BIGINT,
    parts         BIGINT NOT NULL,
    joined        BIGINT NOT NULL,
    spans         BIGINT NOT NULL,
    bytes         BIGINT NOT NULL,
    PRIMARY KEY (suite, trace_id)
);
CREATE INDEX traces_due ON traces (suite, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX traces_joined ON traces (suite, heard_at) WHERE due_at IS NULL;

-- What one export held of a trace. part counts from 1.
CREATE TABLE trace_parts (
    suite    TEXT NOT NULL,
    trace_id TEXT NOT NULL,
    part     BIGINT NOT NULL,
    body     BYTEA NOT NULL,
    PRIMARY KEY (suite, trace_id, part)
);
