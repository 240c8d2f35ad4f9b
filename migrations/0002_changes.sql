-- What was done to files, in order, so that it can be undone. `owner` is a run or an undo.
CREATE TABLE steps (
    id       INTEGER PRIMARY KEY,
    session  TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    owner    TEXT NOT NULL,
    path     BLOB NOT NULL,
    moved_to BLOB,
    -- Images of a write. Null where the file did not exist.
    before   BLOB,
    after    BLOB
) STRICT;
CREATE INDEX steps_by_owner ON steps (session, owner);

-- By SHA-256, since one step's after is usually the next one's before.
CREATE TABLE images (
    digest BLOB PRIMARY KEY,
    bytes  BLOB NOT NULL
) STRICT;

-- Undos that can be redone while the session's head is still `head_after`.
CREATE TABLE undos (
    id          TEXT PRIMARY KEY,
    session     TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    head_before TEXT NOT NULL,
    head_after  TEXT
) STRICT;
CREATE INDEX undos_by_session ON undos (session);

-- A file's text with its hunks: on disk, where `editor` is empty, and in each editor that has unsaved changes to it.
CREATE TABLE pending (
    path   BLOB NOT NULL,
    editor TEXT NOT NULL,
    hunks  TEXT NOT NULL,
    bytes  BLOB NOT NULL,
    PRIMARY KEY (path, editor)
) STRICT;

-- Which revision of a file a session's model last saw, and whether it has all of that in its history.
CREATE TABLE copies (
    path     BLOB NOT NULL,
    session  TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    revision TEXT NOT NULL,
    whole    INTEGER NOT NULL,
    PRIMARY KEY (path, session)
) STRICT, WITHOUT ROWID;
CREATE INDEX copies_by_session ON copies (session);

-- What a session's model is told with its next request.
CREATE TABLE notes (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    text    TEXT NOT NULL,
    UNIQUE (session, text)
) STRICT;

-- What the user has granted a project: `trust` in a digest of its settings, or a `rule`, as JSON.
CREATE TABLE grants (
    project TEXT NOT NULL,
    kind    TEXT NOT NULL,
    value   TEXT NOT NULL,
    PRIMARY KEY (project, kind, value)
) STRICT, WITHOUT ROWID;
