-- Findings become threads, and all reviews are kept.

-- A dismissal does not name its worktree, so it goes to the main one.
INSERT INTO threads (root, project, path, kind, status, anchor, messages, details)
WITH found (root, status, located, session, run, in_worktree) AS (
    SELECT reviews.root,
           iif(EXISTS (SELECT 1 FROM dismissals
                       WHERE project = reviews.root AND dismissals.id = value ->> '$.finding.id'
                         AND dismissals.body ->> '$.finding.severity' = value ->> '$.finding.severity'),
               'dismissed', 'open'),
           value, session, reviews.body ->> 'run', reviews.body ->> '$.review.comparison.target.kind' = 'worktree'
    FROM reviews, json_each(reviews.body, '$.found')
),
every_finding AS (
    SELECT project AS root, 'dismissed' AS status, body AS located, NULL AS session, NULL AS run, false AS in_worktree
    FROM dismissals
    WHERE NOT EXISTS (SELECT 1 FROM found
                      WHERE root = project AND status = 'dismissed' AND located ->> '$.finding.id' = dismissals.id)
    UNION ALL
    SELECT * FROM found
)
SELECT root, root, CAST(CAST(root AS TEXT) || '/' || (located ->> '$.finding.file') AS BLOB), 'finding', status,
       iif(located ->> '$.finding.side' = 'right', json_object('start', located -> 'fingerprint'), NULL),
       json_array(json_object('role', 'model', 'text', located ->> '$.finding.description', 'session', session)),
       json_object(
           'finding', json_object(
               'id', located ->> '$.finding.id',
               'review', run,
               'severity', located ->> '$.finding.severity',
               'title', located ->> '$.finding.title',
               'fix', located -> '$.finding.fix'),
           'private', json_object(
               'side', located ->> '$.finding.side',
               'line', located ->> '$.finding.line',
               'fingerprint', located -> 'fingerprint',
               'edit', located -> 'edit',
               'edit_start', located -> 'site',
               'was_in_workspace', json(iif(in_worktree OR located ->> '$.finding.side' = 'left', 'true', 'false'))))
FROM every_finding;
DROP TABLE dismissals;

-- `body` is JSON. It names the review's findings, which are threads.
CREATE TABLE kept_reviews (
    -- A later review has a higher number.
    number  INTEGER PRIMARY KEY,
    -- The id of the review's run.
    id      TEXT NOT NULL UNIQUE,
    root    BLOB NOT NULL,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    -- What was reviewed, such as a pull request's address. A review continues the latest one with the same subject.
    subject TEXT NOT NULL,
    body    TEXT NOT NULL
) STRICT;

INSERT INTO kept_reviews (id, root, session, subject, body)
SELECT body ->> 'run', root, session, '',
       json_object(
           'review', json_set(body -> 'review', '$.id', body ->> 'run'),
           'findings', json((SELECT json_group_array(value ->> '$.finding.id') FROM json_each(body, '$.found'))))
FROM reviews;
DROP TABLE reviews;
ALTER TABLE kept_reviews RENAME TO reviews;
CREATE INDEX reviews_by_root ON reviews (root);
CREATE INDEX reviews_by_session ON reviews (session);
