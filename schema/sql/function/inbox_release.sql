CREATE OR REPLACE FUNCTION pgcrier.inbox_release(inbox regclass, id uuid, token uuid)
RETURNS boolean LANGUAGE sql AS $$
    -- Hands a message back untried, at no cost in attempts. False if the lease is lost.
    SELECT pgcrier.inbox_change(inbox, id, token, '{state} = ''pending''') IS NOT NULL
$$;
