CREATE OR REPLACE FUNCTION pgcrier.inbox_dead(inbox regclass, id uuid, token uuid, error text DEFAULT NULL)
RETURNS boolean LANGUAGE sql AS $$
    -- Gives a message up, which lets its aggregate go on. False if the lease is lost.
    SELECT pgcrier.inbox_change(inbox, id, token,
        '{state} = ''dead'', {attempt} = {attempt} + 1, {last_error} = $4', error) IS NOT NULL
$$;
