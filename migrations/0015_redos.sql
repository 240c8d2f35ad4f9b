-- The last undo of a run, and the redo of that undo. The next undo of the run reverts the steps of the redo.
CREATE TABLE undone_runs (
    run     TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    undo    TEXT NOT NULL,
    redo    TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX undone_runs_by_session ON undone_runs (session);
CREATE INDEX undone_runs_by_undo ON undone_runs (undo);
