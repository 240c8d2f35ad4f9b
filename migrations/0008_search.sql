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
    -- A trigram that stands for the workspace, so that the index narrows a search to it.
    place        TEXT NOT NULL,
    text         TEXT NOT NULL
) STRICT;
CREATE INDEX passages_by_session ON passages (session);
CREATE INDEX passages_by_conversation ON passages (conversation);

-- It keeps no positions, which makes it a fraction of the size. So it gives candidates, and `passages` decides.
CREATE VIRTUAL TABLE trigrams USING fts5 (
    place, text,
    content = passages, content_rowid = id, tokenize = 'trigram case_sensitive 1', detail = none, columnsize = 0
);
CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN
    INSERT INTO trigrams (rowid, place, text) VALUES (new.id, new.place, new.text);
END;
CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
    INSERT INTO trigrams (trigrams, rowid, place, text) VALUES ('delete', old.id, old.place, old.text);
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
