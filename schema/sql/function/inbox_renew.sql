CREATE OR REPLACE FUNCTION pgcrier.inbox_renew(inbox regclass, id uuid, token uuid, lease interval DEFAULT '30s')
RETURNS boolean LANGUAGE sql AS $$
    -- Extends the lease from now. False if it is lost.
    SELECT pgcrier.inbox_change(inbox, id, token, '{lease_expires_at} = $3 + $5', delay => lease) IS NOT NULL
$$;
