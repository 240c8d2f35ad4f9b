-- A row of `images` that an earlier version wrote holds the file's bytes. Every later row is compressed with Zstandard.
ALTER TABLE images ADD COLUMN is_compressed INTEGER NOT NULL DEFAULT 0;
-- If set, `bytes` holds only the differences from that row, which has no base itself.
ALTER TABLE images ADD COLUMN base BLOB;
-- If set, later versions of this file may use the row as their base.
ALTER TABLE images ADD COLUMN path BLOB;
CREATE INDEX images_by_base ON images (base) WHERE base IS NOT NULL;
CREATE INDEX images_by_path ON images (path) WHERE path IS NOT NULL;

-- JSON: the file's modes, the command that made the change, and the state of git at that time.
ALTER TABLE steps ADD COLUMN details TEXT NOT NULL DEFAULT '{}';

-- JSON: the runs that the undo took back.
ALTER TABLE undos ADD COLUMN owners TEXT NOT NULL DEFAULT '[]';

-- The hunks of one file, as JSON. This replaces `pending`, whose rows the daemon converts when it starts.
CREATE TABLE file_states (
    path       BLOB PRIMARY KEY,
    state      TEXT NOT NULL,
    -- JSON: the digests of the rows of `images` that the state needs, in hexadecimal.
    images     TEXT NOT NULL,
    -- One of `pending`, `dormant` and `rejected`: the most urgent kind of hunk that the file has.
    kind       TEXT NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;

-- A change to files that has begun. The daemon finishes it after a crash.
CREATE TABLE open_changes (
    id       TEXT PRIMARY KEY,
    plan     TEXT NOT NULL,
    -- The number of the plan's operations that are known to be done.
    progress INTEGER NOT NULL DEFAULT 0
) STRICT;

-- An undo or a redo whose files are done, and whose session must still move its head.
CREATE TABLE head_moves (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    head    TEXT
) STRICT;

-- The commits that a model's command made. They accept no hunk.
CREATE TABLE model_commits (
    id TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;
