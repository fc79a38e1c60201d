CREATE OR REPLACE FUNCTION pgcrier.refuse(code text, message text) RETURNS boolean
LANGUAGE plpgsql AS $$
    -- Raises an error from plain SQL.
BEGIN
    RAISE EXCEPTION '%', message USING ERRCODE = code;
END $$;
