CREATE OR REPLACE FUNCTION pgcrier.capture_gap(capture text, cause text, relies_on text[] DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Records that changes are missing from a capture, once in each transaction. With relies_on they
    -- are missing only if one of these facts ends before the watch has seen it.
    --
    -- A writer never reads or updates the gaps, so it cannot conflict with another writer.
DECLARE
    noted text := coalesce(current_setting('pgcrier.gaps', true), '');
    note text := hashtextextended(concat(pg_current_xact_id(), capture, cause, relies_on), 0) || ' ';
BEGIN
    IF strpos(noted, note) > 0 THEN
        RETURN;
    END IF;
    PERFORM set_config('pgcrier.gaps', right(noted, 20000) || note, true);
    IF relies_on IS NULL OR NOT EXISTS (SELECT FROM pgcrier.watched w
                                        WHERE w.capture = capture_gap.capture AND facts ?& relies_on) THEN
        INSERT INTO pgcrier.gap (capture, cause, relies_on) VALUES (capture, cause, relies_on);
    END IF;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_error(code text, message text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- An error as it may be stored. Only our own messages are kept: another could quote a value.
    SELECT CASE WHEN code IN ('55000', '42501', 'P0001') THEN message ELSE format('a change could not be captured (SQLSTATE %s)', code) END
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_where_gap(capture text) RETURNS void LANGUAGE sql AS $$
    SELECT pgcrier.capture_gap(capture, 'entity.where raised an error for a row, which was left out')
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_new_partition(capture text, partition oid) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- A partition that was made after the last migration has no TRUNCATE trigger, and could be
    -- emptied or dropped before the watch has seen it.
DECLARE
    file text := format('file %s %s', partition, pg_relation_filenode(partition));
    ours xid8 := pg_current_xact_id();
    -- Any ALTER TABLE writes its row in pg_class again, but a first file is as old as the system columns.
    later bigint := (SELECT age(ours::xid)::bigint - age(CASE relfilenode WHEN c.oid THEN a.xmin ELSE c.xmin END)
                     FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid AND attnum = -1 WHERE c.oid = partition);
    is_own boolean := false;
BEGIN
    IF later >= 0 THEN
        BEGIN
            is_own := pg_xact_status((ours::text::bigint + later)::text::xid8) = 'in progress';
        EXCEPTION WHEN invalid_parameter_value THEN
            NULL; -- The id seems to be in the future, so it is from before a wraparound.
        END;
    END IF;
    -- TRUNCATE leaves no trace at all on a file that its own transaction has made.
    IF is_own AND NOT EXISTS (SELECT FROM pgcrier.watched w WHERE w.capture = capture_new_partition.capture AND facts ? file) THEN
        PERFORM pgcrier.capture_gap(capture, 'a new partition was written to by the transaction that made it');
    ELSE
        PERFORM pgcrier.capture_gap(capture, 'a new partition was truncated, detached or dropped',
                                    ARRAY[format('member %s', partition), file]);
    END IF;
END $$;
