-- The web pages derive an index from a run or a document, its owner, and keep it in parts.
CREATE TABLE index_parts (
    owner TEXT NOT NULL,
    name  TEXT NOT NULL,
    part  TEXT NOT NULL,
    body  BYTEA,
    PRIMARY KEY (owner, name, part)
);
