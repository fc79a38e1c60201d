-- Statements that fail if the body of another function calls one of pgcrier's. The catalog does not
-- record that, and a trigger that did so would fail the application's writes.
DECLARE
    callers text := (
        SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc
        WHERE oid >= 16384 AND pronamespace::regnamespace::text NOT IN ('pgcrier', 'pgcrier_capture')
          AND prosrc ~* '\mpgcrier"?\s*\.\s*"?\w+"?\s*\(');
BEGIN
    IF callers IS NOT NULL THEN
        RAISE EXCEPTION 'these functions call pgcrier, and would fail without it: %', callers
            USING ERRCODE = 'object_in_use', HINT = 'change them first, or give --force';
    END IF;
END;
