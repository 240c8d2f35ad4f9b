-- A delete asks which steps still need a version of a file.
CREATE INDEX steps_by_before ON steps (before) WHERE before IS NOT NULL;
CREATE INDEX steps_by_after ON steps (after) WHERE after IS NOT NULL;
