CREATE OR REPLACE FUNCTION pgcrier.inbox_retry(inbox regclass, id uuid, token uuid, error text DEFAULT NULL,
                                               delay interval DEFAULT NULL)
RETURNS text LANGUAGE sql AS $$
    -- Counts an attempt; the message is dead after the inbox's max_attempts. Without a delay it backs
    -- off from 1 s, doubling to 5 min with jitter. Its aggregate waits meanwhile. Returns 'pending' or
    -- 'dead'; null if the lease is lost.
    SELECT pgcrier.inbox_change(inbox, id, token, $sql$
        {attempt} = {attempt} + 1, {last_error} = $4,
        {state} = CASE WHEN {attempt} + 1 >= {max_attempts} THEN 'dead' ELSE 'pending' END,
        {scheduled_at} = $3 + coalesce($5, interval '1s' * least(2 ^ least({attempt}, 9), 300) * (0.8 + 0.4 * random()))
    $sql$, error, delay)
$$;
