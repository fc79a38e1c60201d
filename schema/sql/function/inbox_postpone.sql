CREATE OR REPLACE FUNCTION pgcrier.inbox_postpone(inbox regclass, id uuid, token uuid, delay interval)
RETURNS boolean LANGUAGE sql AS $$
    -- Hands a message back until later, at no cost in attempts. Its aggregate waits meanwhile. False if
    -- the lease is lost.
    SELECT pgcrier.inbox_change(inbox, id, token, '{state} = ''pending'', {scheduled_at} = $3 + $5',
                                delay => delay) IS NOT NULL
$$;
