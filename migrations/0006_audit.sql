-- Each workspace's latest review, as JSON.
CREATE TABLE reviews (
    root    BLOB PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    body    TEXT NOT NULL
) STRICT;
CREATE INDEX reviews_by_session ON reviews (session);

-- Findings that the user does not want to see again, as JSON. A repository's worktrees share them.
CREATE TABLE dismissals (
    project BLOB NOT NULL,
    id      TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (project, id)
) STRICT;

-- A workspace as the user last saw it: `origin` names a commit, and `baseline_files` has what differed from it.
CREATE TABLE baselines (
    root   BLOB PRIMARY KEY,
    origin TEXT NOT NULL
) STRICT;

-- With neither `bytes` nor `stamp`, the file did not exist.
CREATE TABLE baseline_files (
    root  BLOB NOT NULL REFERENCES baselines ON DELETE CASCADE,
    path  BLOB NOT NULL,
    stamp TEXT,
    bytes BLOB,
    PRIMARY KEY (root, path)
) STRICT;
CREATE INDEX baseline_files_by_path ON baseline_files (path);
