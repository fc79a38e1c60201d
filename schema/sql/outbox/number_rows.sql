-- The body of a DO block that numbers the rows which are older than pgcrier_position, oldest first. It
-- goes strictly in order, so it can stop anywhere and be run again. {key} finds a row.
--
-- It holds its row locks, and waits for another's, far less long than deadlock_timeout. So it is never
-- a writer that fails in a deadlock. The names are such that they hide none of the table's.
DECLARE
    pgcrier_row record;
    pgcrier_last bigint;
    pgcrier_before bigint;
    pgcrier_until pg_catalog.timestamptz;
BEGIN
    LOOP
        SET LOCAL search_path = pg_catalog, pg_temp;
        SET LOCAL row_security = off;
        PERFORM pgcrier.vet({name}::regclass, 'UPDATE');
        EXIT WHEN NOT EXISTS (SELECT FROM {table} WHERE pgcrier_position = 0);
        IF pgcrier_last = pgcrier_before THEN
            RAISE EXCEPTION 'a trigger or a rule keeps rows from being updated'
                USING ERRCODE = 'object_not_in_prerequisite_state',
                      HINT = 'let it pass an update that changes only pgcrier_position';
        END IF;
        SELECT coalesce(max(pgcrier_position), 0) INTO pgcrier_last FROM {table} WHERE pgcrier_position < (
            SELECT seqstart FROM pg_sequence
            WHERE seqrelid = pg_get_serial_sequence({name}, 'pgcrier_position')::regclass);
        pgcrier_before := pgcrier_last;
        FOR pgcrier_row IN
            SELECT {key} AS key FROM {table} WHERE pgcrier_position = 0
            ORDER BY {created_at} NULLS FIRST, age(xmin) DESC, cmin::text::int8, ctid
        LOOP
            IF (clock_timestamp() < pgcrier_until) IS NOT TRUE THEN
                COMMIT;
                SET LOCAL search_path = pg_catalog, pg_temp;
                SET LOCAL row_security = off;
                SET LOCAL lock_timeout = '100ms';
                LOCK TABLE {table} IN ROW EXCLUSIVE MODE;
                PERFORM pgcrier.vet({name}::regclass, 'UPDATE');
                pgcrier_until := clock_timestamp() + interval '100ms';
            END IF;
            WITH pgcrier_numbered AS (
                UPDATE {table} SET pgcrier_position = pgcrier_last + 1
                WHERE {key} = pgcrier_row.key AND pgcrier_position = 0 RETURNING pgcrier_position)
            SELECT greatest(max(pgcrier_position), pgcrier_last) INTO pgcrier_last FROM pgcrier_numbered;
        END LOOP;
        COMMIT;
        pgcrier_until := NULL;
    END LOOP;
END
