CREATE TABLE annotations (
    -- Never used twice, so that a late dismissal cannot hit a newer annotation.
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The file's real path.
    path        BLOB NOT NULL,
    text        TEXT NOT NULL,
    -- JSON: what its line is known by.
    fingerprint TEXT NOT NULL
) STRICT;
CREATE INDEX annotations_by_path ON annotations (path);
