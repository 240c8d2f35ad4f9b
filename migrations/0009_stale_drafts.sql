-- A draft goes when its message becomes an entry. Earlier versions kept them all.
DELETE FROM drafts WHERE run IN (SELECT id FROM runs WHERE status IS NOT NULL) OR EXISTS (
    SELECT 1 FROM drafts AS later JOIN entries ON entries.id = later.entry
    WHERE later.run = drafts.run AND later.rowid >= drafts.rowid
);
