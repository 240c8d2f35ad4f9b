-- The redo that last restored a run. The next undo of the run reverts the steps of that redo.
CREATE TABLE redos (
    run     TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    redo    TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX redos_by_session ON redos (session);
CREATE INDEX redos_by_redo ON redos (redo);
