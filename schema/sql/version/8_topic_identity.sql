-- The stopped partitions, as a JSON array. The tables beside each inbox and mirror get their new
-- columns when they are next migrated.
ALTER TABLE pgcrier.feed ADD stops jsonb NOT NULL DEFAULT '[]';
-- When the lease was taken by the first of the owners that have neither got every partition to move
-- nor lasted long enough to notice a stall; otherwise null.
ALTER TABLE pgcrier.feed ADD unproved_since timestamptz;

-- The records that a person has told an inbox or a mirror to pass over.
CREATE TABLE pgcrier.skipped (
    target       regclass NOT NULL,
    source       text NOT NULL,
    topic        text NOT NULL,
    partition    integer NOT NULL,
    first_offset bigint NOT NULL,
    last_offset  bigint NOT NULL,
    key          text,
    reason       text,
    skipped_by   text NOT NULL DEFAULT session_user,
    skipped_at   timestamptz NOT NULL DEFAULT now()
);
PERFORM pgcrier.copy_grants('pgcrier.discarded', 'pgcrier.skipped');
EXECUTE coalesce((SELECT 'REVOKE DELETE ON pgcrier.skipped FROM ' || string_agg(DISTINCT grantee::regrole::text, ', ')
                  FROM pg_class, aclexplode(relacl)
                  WHERE oid = 'pgcrier.skipped'::regclass AND grantee NOT IN (0, relowner)), 'SELECT');

DROP FUNCTION IF EXISTS pgcrier.feed_beat(regclass, text, text, boolean, bigint, bigint, text);
DROP FUNCTION IF EXISTS pgcrier.mirror_apply(regclass, regclass, text[], bigint[], text[]);
