-- Times are milliseconds since 1970. JSON columns hold the protocol's types.

CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    workspace  TEXT NOT NULL,
    title      TEXT NOT NULL DEFAULT '',
    model      TEXT,
    approval   TEXT NOT NULL,
    head       TEXT,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;
CREATE INDEX sessions_by_use ON sessions (updated_at, id);
CREATE INDEX sessions_by_workspace ON sessions (workspace, updated_at, id);

CREATE TABLE runs (
    id         TEXT PRIMARY KEY,
    session    TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    request_id TEXT,
    -- The session's last event before this run's first.
    after_seq  INTEGER NOT NULL,
    -- The user's message, while the run is queued and it is not yet an entry.
    message    TEXT,
    -- Null until the run ends.
    status     TEXT
) STRICT;
CREATE INDEX runs_by_session ON runs (session);
CREATE INDEX runs_by_request ON runs (request_id) WHERE request_id IS NOT NULL;
CREATE INDEX runs_open ON runs (id) WHERE status IS NULL;

CREATE TABLE entries (
    id         TEXT PRIMARY KEY,
    session    TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    parent     TEXT,
    -- Of a compaction: the oldest entry that requests still include.
    first_kept TEXT,
    body       TEXT NOT NULL
) STRICT;
CREATE INDEX entries_by_session ON entries (session);

-- What happened in a session, in order. Deltas are not here: they are derived from entries and drafts.
CREATE TABLE events (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq     INTEGER NOT NULL,
    -- An `entry.added` names its entry; any other event is its body.
    entry   TEXT,
    body    TEXT,
    PRIMARY KEY (session, seq),
    CHECK ((entry IS NULL) != (body IS NULL))
) STRICT, WITHOUT ROWID;

-- The message in flight, in pieces. `offset` counts the bytes of reasoning and text before a piece.
CREATE TABLE drafts (
    run       TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    entry     TEXT NOT NULL,
    offset    INTEGER NOT NULL,
    model     TEXT NOT NULL,
    reasoning TEXT NOT NULL,
    text      TEXT NOT NULL,
    UNIQUE (run, entry, offset)
) STRICT;

-- Choices that the daemon made for the user and must keep to.
CREATE TABLE remembered (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;
