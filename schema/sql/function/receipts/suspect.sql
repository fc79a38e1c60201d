CREATE OR REPLACE FUNCTION pgcrier.suspect(INOUT known pgcrier.progress, parts jsonb, sequence regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Looks for the signs that ids may have come again: the table has another file, the sequence has gone
    -- back, or there is a usurper. After one, or if nothing is known, no receipt is trusted until an
    -- urgent pass of the audit has come to it.
DECLARE
    file oid := coalesce(pg_relation_filenode(known.outbox), 0);
    drawn bigint;
    usurper bigint;
BEGIN
    IF has_sequence_privilege(sequence, 'SELECT, USAGE') THEN
        drawn := coalesce(pg_sequence_last_value(sequence),
                          CASE WHEN known.drawn IS NOT NULL THEN -9223372036854775808 END);
    END IF;
    EXECUTE pgcrier.fill('SELECT {usurper}', parts) INTO usurper;
    IF file IS DISTINCT FROM known.file OR drawn < known.drawn OR NOT usurper <@ known.doubted THEN
        known := ROW(known.outbox, pgcrier.ids_through(), pgcrier.ids_through(), file, NULL, NULL, NULL, NULL,
                     -9223372036854775808, true, true, known.inserted, known.removed, known.deep_on, known.reaudit);
    END IF;
    known.drawn := drawn;
END $$;
