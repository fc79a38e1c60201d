SELECT current_setting('server_version') AS version, current_user AS role,
       coalesce(inet_client_addr() << '127.0.0.0/8' OR inet_client_addr() = '::1', true) AS local,
       current_setting('max_prepared_transactions') <> '0' AS prepared,
       current_setting('fsync')::bool AS fsync, current_setting('autovacuum')::bool AS autovacuum,
       has_database_privilege(current_database(), 'CREATE') AS may_create,
       pg_notification_queue_usage() AS queue
