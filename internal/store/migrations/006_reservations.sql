-- A row of spending is now also a run's or a judging's: its id is under suite, and its day is empty.
-- Rows with the same cap_group share one cap. dearest is the highest cost that an application reported for an answer.
ALTER TABLE spending ADD COLUMN cap_group TEXT NOT NULL DEFAULT '';
ALTER TABLE spending ADD COLUMN dearest DOUBLE PRECISION NOT NULL DEFAULT 0;
CREATE INDEX spending_by_group ON spending (cap_group) WHERE cap_group <> '';

-- The parts of spending.held. A row is deleted when its cost is known, and stays if that never happens.
CREATE TABLE reservations (
    id      TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    day     TEXT NOT NULL,
    role    TEXT NOT NULL,
    model   TEXT NOT NULL,
    calls   BIGINT NOT NULL,
    usd     DOUBLE PRECISION NOT NULL,
    bounded BOOLEAN NOT NULL,
    state   TEXT NOT NULL -- sent, batched or lost
);
CREATE INDEX reservations_by_account ON reservations (account, day, state);
