CREATE OR REPLACE FUNCTION pgcrier.outbox_hazard(outbox regclass) RETURNS text
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    -- What stands in the way of inserting an event into a capture's outbox:
    --   null          nothing; the table is as pgcrier makes it
    --   'may refuse'  a constraint, trigger or the like could raise an error
    --   'subscribed'  the same, and a subscription brings it the events of replicated changes
    --   'untrusted'   it would run the code of a role that lacks some of the current role's rights
    -- It first compares the table with the few things that pgcrier gives it, which is quick. Only for a table
    -- that has more does pgcrier.foreign_code() find out whose code that is.
DECLARE
    -- The functions that our own defaults and the doorbell call.
    harmless constant oid[] := '{now(), clock_timestamp(), gen_random_uuid(), nextval(regclass), int4(bigint),
                                 "pg_try_advisory_xact_lock_shared(integer, integer)"}'::regprocedure[];
    filled constant name[] := '{id, timestamp, created_at, published, version, correlation_id, entity_type, event_id}';
    is_plain boolean;
    drawn bigint;
BEGIN
    SELECT relkind = 'r' AND NOT relhasrules AND NOT relrowsecurity AND relchecks = 0 AND has_table_privilege(outbox, 'INSERT')
        AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = outbox AND tgtype & 4 <> 0 AND tgfoid <> 'pgcrier.ring'::regproc)
        AND NOT EXISTS (
            SELECT FROM pg_index WHERE indrelid = outbox AND (indexprs IS NOT NULL OR indisexclusion OR indisunique AND NOT EXISTS (
                SELECT FROM pg_attribute WHERE attrelid = outbox AND attnum = ANY (indkey) AND attname IN ('id', 'event_id'))))
        AND NOT EXISTS (
            SELECT FROM pg_attribute WHERE attrelid = outbox AND attnum > 0 AND (atttypid >= 16384 OR attgenerated <> ''
                OR attnotnull AND attname NOT IN ('entity_id', 'change_type')
                   AND NOT (attname = ANY (filled) AND (atthasdef OR attidentity <> ''))))
        AND NOT EXISTS (
            SELECT FROM (SELECT adbin::text FROM pg_attrdef WHERE adrelid = outbox
                         UNION ALL SELECT indpred::text FROM pg_index WHERE indrelid = outbox
                         UNION ALL SELECT stxexprs::text FROM pg_statistic_ext WHERE stxrelid = outbox
                         UNION ALL SELECT tgqual::text FROM pg_trigger WHERE tgrelid = outbox AND tgtype & 4 <> 0) e(tree),
                        regexp_matches(tree, 'funcid (\d+)|COERCETODOMAIN|COERCEVIAIO', 'g') called
            WHERE (called[1]::oid = ANY (harmless)) IS NOT TRUE)
    INTO is_plain FROM pg_class WHERE oid = outbox;
    IF is_plain IS NOT TRUE THEN
        IF (pgcrier.foreign_code(outbox, 'INSERT')).what IS NOT NULL THEN
            RETURN 'untrusted';
        END IF;
    ELSIF current_setting('transaction_isolation') <> 'serializable' THEN
        -- A sequence that was restarted hands out ids that are taken. A serializable writer does not
        -- look, since reading the outbox would make it conflict with the other writers.
        EXECUTE format('SELECT max(id) FROM %s', outbox) INTO drawn;
        is_plain := drawn IS NULL OR drawn <= pg_sequence_last_value(pgcrier.outbox_sequence(outbox));
    END IF;
    RETURN CASE WHEN EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = outbox) THEN 'subscribed'
                WHEN is_plain IS NOT TRUE OR pgcrier.is_outdated(ARRAY[outbox]) THEN 'may refuse' END;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.outbox_sequence(outbox regclass) RETURNS regclass
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The sequence that belongs to an outbox's id.
BEGIN
    RETURN (SELECT objid FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
        WHERE refclassid = 'pg_class'::regclass AND refobjid = outbox AND attname = 'id' AND classid = 'pg_class'::regclass
          AND (SELECT relkind FROM pg_class WHERE oid = objid) = 'S' LIMIT 1);
END $$;
CREATE OR REPLACE FUNCTION pgcrier.outbox_behind(view regclass) RETURNS regclass
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The outbox that a capture's view shows.
BEGIN
    RETURN (SELECT d.refobjid FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
        WHERE r.ev_class = view AND d.refclassid = 'pg_class'::regclass AND d.refobjid <> view LIMIT 1);
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_planned_hazard(view regclass, outbox regclass, sequence regclass)
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
    -- The hazard of an outbox, kept in the caller's plan as pgcrier.capture_hash() is. The sequence
    -- is named only so that the plan is dropped when it is restarted.
BEGIN
    RETURN CASE WHEN pgcrier.outbox_behind(view) = outbox THEN pgcrier.outbox_hazard(outbox) ELSE 'unknown' END;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_admits(capture text, hazard text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Whether a writer should try to insert its event, in spite of a hazard.
BEGIN
    IF hazard = 'unknown' THEN
        EXECUTE format('LOCK TABLE pgcrier_capture.%I IN ROW EXCLUSIVE MODE', capture);
        hazard := pgcrier.outbox_hazard(pgcrier.outbox_behind(format('pgcrier_capture.%I', capture)::regclass));
    END IF;
    IF hazard = 'untrusted' THEN
        PERFORM pgcrier.capture_gap(capture, 'the outbox would have run the code of a role with fewer rights');
        RETURN false;
    END IF;
    RETURN hazard IS DISTINCT FROM 'subscribed' OR current_setting('session_replication_role') <> 'replica';
EXCEPTION WHEN insufficient_privilege THEN
    PERFORM pgcrier.capture_gap(capture, 'the role that migrated may not write to the outbox');
    RETURN false;
END $$;
