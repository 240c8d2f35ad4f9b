-- Prompts as they were typed, for recall. A workspace has each text once.
CREATE TABLE prompts (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    -- In seconds.
    at        INTEGER NOT NULL,
    kind      TEXT NOT NULL,
    path      TEXT,
    submitted INTEGER NOT NULL,
    text      TEXT NOT NULL
) STRICT;
CREATE INDEX prompts_by_workspace ON prompts (workspace, at);
