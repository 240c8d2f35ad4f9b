-- One row for each call to a model. It has no text, and outlives its session, so that totals and caps stay true.
CREATE TABLE usage (
    at          INTEGER NOT NULL,
    session     TEXT NOT NULL,
    workspace   TEXT NOT NULL,
    model       TEXT NOT NULL,
    input       INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    cache_read  INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    reasoning   INTEGER NOT NULL,
    -- In US dollars. Null when it is unknown.
    cost        REAL
) STRICT;
CREATE INDEX usage_by_time ON usage (at);
CREATE INDEX usage_by_session ON usage (session);
