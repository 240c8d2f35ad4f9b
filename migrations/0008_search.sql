-- These start empty. Entries are indexed in the background, up to the one that `remembered` has as `indexed`.

-- The text of an entry or of a title, with its case folded.
CREATE TABLE passages (
    -- Never used twice, so that it can mark a place.
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    session      TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    -- The session that a search names: that one, or the one that it worked for.
    conversation TEXT NOT NULL,
    -- Null for a title that the user or a model gave.
    entry        TEXT,
    text         TEXT NOT NULL
) STRICT;
CREATE INDEX passages_by_session ON passages (session);
CREATE INDEX passages_by_conversation ON passages (conversation);

-- Hashed pieces of each passage's words, with no positions. It gives candidates, and `passages` decides.
CREATE VIRTUAL TABLE grams USING fts5 (terms, content = '', contentless_delete = 1, tokenize = ascii, detail = none);
CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
    DELETE FROM grams WHERE rowid = old.id;
END;

-- What a piece of a prompt or an answer means to an embedding model, in signed bytes.
CREATE TABLE vectors (
    id      INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    model   TEXT NOT NULL,
    entry   TEXT NOT NULL,
    piece   INTEGER NOT NULL,
    vector  BLOB NOT NULL
) STRICT;
CREATE INDEX vectors_by_session ON vectors (session);

-- The last of a session's passages that a model has dealt with.
CREATE TABLE embedded (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    model   TEXT NOT NULL,
    passage INTEGER NOT NULL,
    PRIMARY KEY (session, model)
) STRICT, WITHOUT ROWID;
