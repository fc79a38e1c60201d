-- Makes a session ($1 false) or a transaction ($1 true) behave the same whatever the defaults of
-- the role and the database are. $2 and $3 are the statement and lock timeouts.
--
-- The planner is pinned because an outbox is usually analysed while it is empty. With row security
-- off, a policy raises an error instead of hiding rows.
SELECT pg_catalog.count(pg_catalog.set_config(name, value, $1))
FROM (VALUES
    ('search_path', 'pg_catalog, pg_temp'),
    ('default_transaction_isolation', 'read committed'),
    ('row_security', 'off'),
    ('synchronous_commit', 'on'),
    ('TimeZone', 'UTC'),
    ('DateStyle', 'ISO, MDY'),
    ('IntervalStyle', 'postgres'),
    ('extra_float_digits', '1'),
    ('bytea_output', 'hex'),
    ('standard_conforming_strings', 'on'),
    ('quote_all_identifiers', 'off'),
    ('array_nulls', 'on'),
    ('transform_null_equals', 'off'),
    ('client_min_messages', 'error'),
    ('enable_seqscan', 'off'),
    ('enable_bitmapscan', 'off'),
    ('enable_sort', 'off'),
    ('enable_indexscan', 'on'),
    ('enable_nestloop', 'on'),
    ('jit', 'off'),
    ('max_parallel_workers_per_gather', '0'),
    ('plan_cache_mode', 'force_generic_plan'),
    ('statement_timeout', $2),
    ('lock_timeout', $3),
    ('transaction_timeout', '0'),
    ('idle_session_timeout', '0'),
    ('idle_in_transaction_session_timeout', '10s'),
    ('tcp_keepalives_idle', '10'),
    ('tcp_keepalives_interval', '3'),
    ('tcp_user_timeout', '10000')
) AS setting(name, value)
WHERE pg_catalog.current_setting(name, true) IS NOT NULL
