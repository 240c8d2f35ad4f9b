-- The sessions that were made for a part of another's work.
CREATE TABLE children (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    parent  TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    -- Of a sub-agent: the latest word of it.
    task    TEXT
) STRICT;
CREATE INDEX children_by_parent ON children (parent);

CREATE TABLE todos (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    items   TEXT NOT NULL
) STRICT;
