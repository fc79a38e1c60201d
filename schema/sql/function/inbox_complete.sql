CREATE OR REPLACE FUNCTION pgcrier.inbox_complete(inbox regclass, id uuid, token uuid)
RETURNS void LANGUAGE plpgsql AS $$
    -- Call it in the handler's transaction. If the lease is lost it raises SQLSTATE CR001, so the
    -- handler's writes roll back.
BEGIN
    IF pgcrier.inbox_change(inbox, id, token, '{state} = ''processed'', {processed_at} = $3') IS NULL THEN
        RAISE EXCEPTION 'the lease on message % has been lost', id USING ERRCODE = 'CR001';
    END IF;
END $$;
