CREATE OR REPLACE FUNCTION pgcrier.inbox_change(inbox regclass, id uuid, token uuid, assignments text,
                                                error text DEFAULT NULL, delay interval DEFAULT NULL)
RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Changes a claimed message if its lease still holds. Returns its new state; null if it is lost.
    -- In the assignments $3 is the time, $4 the error without its secrets, and $5 the delay.
DECLARE
    state text;
BEGIN
    EXECUTE pgcrier.inbox_expand(inbox, 'UPDATE {table} SET {updated_at} = $3, ' || assignments ||
        $sql$ WHERE {id} = $1 AND {claim_token} = $2 AND {state} || '' = 'processing' AND {lease_expires_at} > $3
              RETURNING {state}$sql$)
    INTO state USING id, token, clock_timestamp(), left(pgcrier.redact(left(error, 8000)), 2000), delay;
    RETURN state;
END $$;
