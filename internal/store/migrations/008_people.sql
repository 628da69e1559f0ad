-- A label belongs to its labeller. Those from before labellers had names have an empty one.
CREATE TABLE named_labels (
    suite      TEXT NOT NULL,
    metric     TEXT NOT NULL,
    key        TEXT NOT NULL,
    labeller   TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    body       BYTEA NOT NULL,
    PRIMARY KEY (suite, metric, key, labeller)
);
INSERT INTO named_labels (suite, metric, key, labeller, created_at, body) SELECT suite, metric, key, '', created_at, body FROM labels;
DROP TABLE labels;
ALTER TABLE named_labels RENAME TO labels;

-- A browser that is signed in. id is a hash of its cookie.
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

-- withdrawn marks an incident that ended because its alert was changed or removed.
ALTER TABLE incidents ADD COLUMN withdrawn BOOLEAN NOT NULL DEFAULT FALSE;
