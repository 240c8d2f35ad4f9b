-- A snapshot is a commit in the project's private repository. A row has no foreign key, because it outlives its session
-- until the worktree's files are erased.
CREATE TABLE worktrees (
    id        TEXT PRIMARY KEY,
    session   TEXT NOT NULL,
    path      TEXT NOT NULL UNIQUE,
    -- The workspace that the worktree is a copy of.
    origin    TEXT NOT NULL,
    -- The name of the repository that has the snapshots.
    snapshots TEXT NOT NULL,
    -- The origin's commit at the start. Null before its first commit.
    head      TEXT,
    -- The first snapshot and the latest one. Both are null until a snapshot is first needed.
    start     TEXT,
    work      TEXT,
    -- The snapshot that was last committed to a branch.
    committed TEXT,
    removed   INTEGER NOT NULL DEFAULT 0,
    -- Of one attempt among several at the same prompt.
    best_of   TEXT,
    attempt   TEXT
) STRICT;
CREATE INDEX worktrees_by_origin ON worktrees (origin);

-- Each merge between a worktree and its origin gives the base of the next one, for as long as its steps are in force.
CREATE TABLE worktree_merges (
    -- The `call` of the merge's steps.
    id       TEXT PRIMARY KEY,
    worktree TEXT NOT NULL REFERENCES worktrees ON DELETE CASCADE,
    base     TEXT NOT NULL,
    -- The merge brought the origin's changes into the worktree.
    inwards  INTEGER NOT NULL,
    -- The session and the owner of the steps. Null if the merge changed no file.
    session  TEXT,
    owner    TEXT
) STRICT;
CREATE INDEX worktree_merges_by_worktree ON worktree_merges (worktree);

-- The chats whose last run has ended since the user last looked at them.
CREATE TABLE unread (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
