-- Questions, change requests, annotations, findings and the comments of pull requests.
CREATE TABLE threads (
    -- Never used twice, so that a late request cannot hit a newer thread.
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The workspace's root, and the root of its repository's main worktree. Both are empty for an annotation that an
    -- earlier version stored.
    root        BLOB NOT NULL,
    project     BLOB NOT NULL,
    -- The file's real path. Null for a thread about the whole workspace.
    path        BLOB,
    kind        TEXT NOT NULL,
    status      TEXT NOT NULL,
    -- JSON: how the thread's lines are found again. Null for a thread with no lines.
    anchor      TEXT,
    -- The row of `thread_line_hashes` for the text on which the thread was started.
    line_hashes TEXT,
    -- JSON: the messages, oldest first.
    messages    TEXT NOT NULL,
    -- JSON: what only some threads have.
    details     TEXT NOT NULL DEFAULT '{}'
) STRICT;
CREATE INDEX threads_by_root ON threads (root);
CREATE INDEX threads_by_project ON threads (project);
CREATE INDEX threads_by_path ON threads (path) WHERE path IS NOT NULL;
CREATE INDEX threads_by_line_hashes ON threads (line_hashes) WHERE line_hashes IS NOT NULL;
CREATE INDEX threads_sent ON threads (id) WHERE status = 'sent';

-- Four bytes for each line of a text. Comparing them with a later text shows where edited lines have gone.
CREATE TABLE thread_line_hashes (
    digest TEXT PRIMARY KEY,
    hashes BLOB NOT NULL
) STRICT;

CREATE TRIGGER delete_unused_line_hashes AFTER DELETE ON threads BEGIN
    DELETE FROM thread_line_hashes
    WHERE digest = old.line_hashes AND NOT EXISTS (SELECT 1 FROM threads WHERE line_hashes = old.line_hashes);
END;

-- Annotations keep their ids, and the ids of dismissed annotations stay unused.
INSERT INTO sqlite_sequence (name, seq) SELECT 'threads', seq FROM sqlite_sequence WHERE name = 'annotations';
INSERT INTO threads (id, root, project, path, kind, status, anchor, messages)
SELECT id, x'', x'', path, 'annotation', 'open', json_object('start', json(fingerprint)),
       json_array(json_object('role', 'model', 'text', text))
FROM annotations;
DROP TABLE annotations;

-- Blame reads the history of one file.
CREATE INDEX steps_by_path ON steps (path);
CREATE INDEX steps_by_move ON steps (moved_to) WHERE moved_to IS NOT NULL;
