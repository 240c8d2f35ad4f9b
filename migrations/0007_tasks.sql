-- The sessions that were made for a part of another's work.
CREATE TABLE children (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    parent  TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    -- Of a sub-agent: the latest word of it.
    task    TEXT
) STRICT;
CREATE INDEX children_by_parent ON children (parent);

-- Each list belongs to the entry that was the head when it was made, so that undo and branches take it along.
CREATE TABLE todos (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    -- Empty before the first entry.
    head    TEXT NOT NULL,
    items   TEXT NOT NULL,
    PRIMARY KEY (session, head)
) STRICT;
