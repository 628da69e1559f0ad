-- Each image or PDF is kept once, for as long as a run has it.
CREATE TABLE attachments (
    sha256 TEXT PRIMARY KEY,
    body   BYTEA NOT NULL
);

CREATE TABLE run_attachments (
    run_id TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    PRIMARY KEY (run_id, sha256)
);
