CREATE OR REPLACE FUNCTION pgcrier.foreign_code(target regclass, action text, OUT what text, OUT author regrole)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off
SET enable_hashjoin = off SET enable_mergejoin = off SET plan_cache_mode = force_generic_plan
SET work_mem = '64kB' AS $$
    -- Finds code that a statement on the table would run with the caller's rights, and whose author
    -- the caller outranks. The action is INSERT; UPDATE, which stands for DELETE too; SELECT; or SCAN,
    -- which is a SELECT that casts no column.
    -- A SECURITY DEFINER function does not count, since it runs with its owner's rights.
    --
    -- The planner expects millions of rows, and would make its hash tables as large as work_mem allows.
DECLARE
    first_user_oid constant oid := 16384;
    writes constant boolean := action IN ('INSERT', 'UPDATE');
    trigger_events constant integer := CASE action WHEN 'INSERT' THEN 4 WHEN 'UPDATE' THEN 8 + 16 ELSE 0 END;
BEGIN
    WITH RECURSIVE reached(oid) AS (
        -- Its partitions and children, and the tables that its foreign-key actions change.
        SELECT target::oid UNION SELECT next.oid FROM reached, LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = reached.oid
            UNION ALL
            SELECT tgconstrrelid FROM pg_trigger WHERE tgrelid = reached.oid AND action = 'UPDATE'
              AND tgisinternal AND tgfoid::regproc::text ~ '_(cascade|set[a-z]+)_') AS next(oid)
    ), relation AS (
        SELECT c.oid, c.relkind, c.relowner FROM reached JOIN pg_class c USING (oid)
    ), fired AS (
        SELECT r.relowner, t.tgname, t.tgfoid, t.tgqual FROM relation r JOIN pg_trigger t ON t.tgrelid = r.oid
        WHERE NOT tgisinternal AND tgenabled <> 'D' AND tgtype & trigger_events <> 0
    ), own_expression(author, tree) AS (
        SELECT r.relowner, e.tree::text FROM relation r, LATERAL (
            SELECT indexprs FROM pg_index WHERE indrelid = r.oid
            UNION ALL SELECT indpred FROM pg_index WHERE indrelid = r.oid
            UNION ALL SELECT conbin FROM pg_constraint WHERE conrelid = r.oid
            UNION ALL SELECT partexprs FROM pg_partitioned_table WHERE partrelid = r.oid
            UNION ALL SELECT stxexprs FROM pg_statistic_ext WHERE stxrelid = r.oid
            UNION ALL SELECT adbin FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
                      WHERE adrelid = r.oid AND (action = 'INSERT' OR attgenerated <> '')) AS e(tree)
        WHERE e.tree IS NOT NULL
        UNION SELECT relowner, tgqual::text FROM fired
    ), used_type(oid) AS (
        SELECT * FROM (
            SELECT atttypid FROM relation r JOIN pg_attribute ON attrelid = r.oid WHERE atttypid >= first_user_oid
            UNION SELECT m[1]::oid FROM own_expression, regexp_matches(tree, 'type(?:id)? (\d{5,})', 'g') m) AS direct
        UNION SELECT part.oid FROM used_type JOIN pg_type t USING (oid), LATERAL (
            VALUES (t.typelem), (t.typbasetype)
            UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid
            UNION ALL SELECT m[1]::oid FROM pg_constraint, regexp_matches(conbin::text, 'type(?:id)? (\d{5,})', 'g') m
                      WHERE contypid = t.oid) AS part(oid)
        WHERE part.oid >= first_user_oid
    ), expression AS (
        SELECT * FROM own_expression
        UNION SELECT typowner, e.tree::text FROM used_type JOIN pg_type t USING (oid), LATERAL (
            SELECT conbin FROM pg_constraint WHERE contypid = t.oid UNION ALL SELECT t.typdefaultbin) AS e(tree)
        WHERE writes
    ), called(oid, place, caller) AS (
        SELECT tgfoid, format('trigger %I', tgname), NULL::oid FROM fired
        UNION SELECT castfunc, format('the cast of %s', castsource::regtype), NULL
              FROM used_type JOIN pg_cast ON castsource = used_type.oid WHERE action <> 'SCAN'
        UNION SELECT m[1]::oid, 'an index, constraint or default', e.author
              FROM expression e, regexp_matches(tree, 'funcid (\d+)', 'g') m
              -- Planning a query runs only what is immutable.
              WHERE writes OR (SELECT provolatile = 'i' FROM pg_proc WHERE oid = m[1]::oid)
    )
    SELECT found.what, found.author INTO what, author FROM (
        SELECT format('%s, which is not a table', oid::regclass), relowner FROM relation WHERE relkind NOT IN ('r', 'p')
        UNION ALL
        SELECT format('rule %I', rulename), relowner FROM relation r JOIN pg_rewrite ON ev_class = r.oid
        WHERE writes
        UNION ALL
        SELECT format('function %s in %s', p.oid::regproc, place), proowner FROM called JOIN pg_proc p USING (oid)
        WHERE NOT prosecdef AND p.oid >= first_user_oid
        UNION ALL
        -- Whoever wrote the function, an expression can use it to run SQL or to change something.
        SELECT format('function %s in %s', p.oid::regproc, place), caller FROM called JOIN pg_proc p USING (oid)
        WHERE caller IS NOT NULL AND NOT prosecdef AND (proname ~ '_to_xml' OR
              provolatile = 'v' AND proname !~ 'uuid|random|^nextval$|^clock_timestamp$|^pg_try_advisory_xact')
    ) AS found(what, author) WHERE pgcrier.outranks(found.author) LIMIT 1;
END $$;
