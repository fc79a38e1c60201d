/* What `migrate --grants ROLE --as KIND` prints is enough for that role's work, and no more. */
#include "scenarios/roles.h"

#define DENIED "42501"

static const char SETTINGS[] =
    "topic: '@T'\n"
    "outboxes:\n"
    "  - {table: shop.events, layout: events}\n"
    "  - {table: shop.serial, layout: events}\n"
    "  - {table: shop.numbered, entity: {key: [id], state: {id: int}, source_table: "
    "shop.versions}}\n"
    "  - {table: shop.changes, entity: {capture: 'shop.ord*', exclude: [ssn]}}\n"
    "  - {table: shop.routed, layout: debezium}\n"
    "  - {table: shop.log, layout: custom, progress: receipts, custom: {payload: payload, "
    "created_at: \"'epoch'\"}}\n"
    "inboxes: [{table: mail.inbox, topics: [a]}, {table: mail.inbox, topics: [b]}]\n"
    "mirrors: [{table: shop.copy, topic: a}]\n";

/* Row 1 of each outbox is delivered, and the others are quarantined. Each feed is stopped. */
static const char STATE[] =
    "DO $$ DECLARE t regclass; BEGIN FOR t IN SELECT outbox FROM pgcrier.outbox LOOP"
    " EXECUTE pgcrier.expand(t, 'INSERT INTO pgcrier.failure (outbox, row_id, event_id, attempts,"
    " tag, error) SELECT $1, {id}, {event_id}, 1, ''refused'', '''' FROM {table} WHERE {pending}')"
    " USING t; END LOOP; END $$;"
    "UPDATE pgcrier.feed SET stops = '[{\"topic\": \"a\", \"partition\": 0, \"offset\": 0,"
    " \"last_offset\": 0}]' WHERE source <> 'b';"
    "INSERT INTO mail.inbox (source, idempotency_key, payload, state) VALUES ('a', 'dead', '1',"
    " 'dead'); INSERT INTO mail.inbox (source, idempotency_key, payload) SELECT 'a', i, '1'"
    " FROM generate_series(1, 9) i";

#define WRITE_EVENTS_TO_ALL                                                                        \
    "INSERT INTO shop.events (payload) VALUES ('1') RETURNING id, event_id, created_at;"           \
    "INSERT INTO shop.serial (payload) VALUES ('1') RETURNING id, event_id, created_at;"           \
    "SELECT pgcrier.record('shop.numbered', 'Created', '{\"id\": 1}');"                            \
    "INSERT INTO shop.routed VALUES (DEFAULT, 'a', 'k', '1') RETURNING id;"                        \
    "INSERT INTO shop.log (payload) VALUES ('1') RETURNING id;"

#define ON_NEXT_MESSAGE(call)                                                                      \
    "SELECT 1 / count(*) FROM pgcrier.inbox_claim('mail.inbox', 1) m, pgcrier." call ";"

#define SCHEDULE(outbox, event)                                                                    \
    "SELECT pgcrier.schedule_add('a', '@daily', '" outbox "', '" event "');"

static const char APPLICATION[] = WRITE_EVENTS_TO_ALL
    "INSERT INTO shop.numbered (entity_id, change_type) VALUES ('1', 'Created')"
    " RETURNING id, event_id, timestamp, version, correlation_id, entity_type;" SCHEDULE(
        "shop.events", "{\"payload\": 1}") "SELECT pgcrier.schedule_list(); SELECT "
                                           "pgcrier.schedule_remove('a'); TABLE shop.copy";

static const char WORKER[] = ON_NEXT_MESSAGE("inbox_renew('mail.inbox', m.id, m.claim_token)")
    ON_NEXT_MESSAGE("inbox_complete('mail.inbox', m.id, m.claim_token)")
        ON_NEXT_MESSAGE("inbox_complete_all('mail.inbox', ARRAY[m.id], ARRAY[m.claim_token])")
            ON_NEXT_MESSAGE("inbox_retry('mail.inbox', m.id, m.claim_token, 'pwd=x')")
                ON_NEXT_MESSAGE("inbox_postpone('mail.inbox', m.id, m.claim_token, '1h')")
                    ON_NEXT_MESSAGE("inbox_release('mail.inbox', m.id, m.claim_token)")
                        ON_NEXT_MESSAGE(
                            "inbox_dead('mail.inbox', m.id, m.claim_token)") "SELECT "
                                                                             "pgcrier.inbox_list_"
                                                                             "dead('mail.inbox'), "
                                                                             "pgcrier.inbox_revive("
                                                                             "'mail.inbox')";

/* The calls behind the operator's commands. A report gives what it cannot read as its cause, which
 * the divisions turn into an error. */
static const char OPERATOR[] =
    "SELECT 1 / (cause !~ 'denied' AND capture IS NULL AND newest_id = 100)::int"
    " FROM pgcrier.report(ARRAY(SELECT outbox::text FROM pgcrier.outbox), 10);"
    "SELECT 1 / (cause !~ 'denied')::int FROM pgcrier.feed_status();"
    "SELECT pgcrier.rows(outbox, 2), pgcrier.failures(outbox) FROM pgcrier.outbox;"
    "SELECT pgcrier.pause(outbox), pgcrier.resume(outbox) FROM pgcrier.outbox;"
    "SELECT pgcrier.retry(outbox, '{2}') FROM pgcrier.outbox;"
    "SELECT pgcrier.discard(outbox, '{2}') FROM pgcrier.outbox;" SCHEDULE(
        "shop.events", "{\"payload\": 1}") SCHEDULE("shop.serial", "{\"payload\": 1}")
        SCHEDULE("shop.numbered",
                 "{}") "SELECT pgcrier.schedule_remove('a'), pgcrier.inbox_revive('mail.inbox');"
                       "SELECT pgcrier.feed_skip('mail.inbox', 'a', 0, 0), "
                       "pgcrier.feed_skip('shop.copy', 'a', 0, 0);"
                       "SELECT pgcrier.snapshot_next(capture, 10) FROM "
                       "pgcrier.snapshot_plan('shop.changes', true)";

/* What only a sidecar, or the role that migrates, may do. */
static const char *const NOBODYS[] = {
    "TABLE shop.orders",
    "UPDATE shop.events SET payload = '2'",
    "UPDATE shop.copy SET pgcrier_sequence = 0",
    "INSERT INTO shop.changes (entity_id, change_type) VALUES ('1', 'Created')",
    "INSERT INTO shop.routed_pgcrier DEFAULT VALUES",
    "INSERT INTO mail.inbox (source, idempotency_key, payload) VALUES ('a', 'x', '1')",
    "DELETE FROM mail.inbox",
    "TRUNCATE shop.events",
    "SELECT setval('shop.events_id_seq', 1)",
    "SELECT pgcrier.acquire('shop.events', 'me', false, 1000, true, false, 0)",
    "UPDATE pgcrier.outbox SET identity = gen_random_uuid()",
    "UPDATE pgcrier.feed SET owner = 'me'",
    "DELETE FROM pgcrier.receipt",
    "DELETE FROM pgcrier.gap",
    "LOCK pgcrier.migration",
    "SELECT pgcrier.snapshot_initial('', 1)",
};

static const char *const ONLY_OPERATORS[] = {
    "SELECT payload FROM shop.events",
    "DELETE FROM shop.events",
    "SELECT pgcrier.pause('shop.events')",
    "SELECT pgcrier.retry('shop.events')",
    "SELECT pgcrier.discard('shop.events')",
    "SELECT pgcrier.snapshot_plan('shop.changes', true)",
    "SELECT pgcrier.feed_skip('mail.inbox', 'a', 0, 0)",
    "TABLE pgcrier.failure",
};

/* A REVOKE for each privilege that the role has, on a line of its own. */
static const char REVOCATIONS[] =
    "SELECT string_agg(format('REVOKE %s%s FROM tried', privilege_type, object), E'\\n') || E'\\n'"
    " FROM (SELECT ' ON SCHEMA ' || oid::regnamespace, nspacl FROM pg_namespace"
    " UNION ALL SELECT ' ON ' || oid::regclass, relacl FROM pg_class"
    " UNION ALL SELECT format(' (%I) ON %s', attname, attrelid::regclass), attacl FROM pg_attribute"
    " UNION ALL SELECT ' ON FUNCTION ' || oid::regprocedure, proacl FROM pg_proc"
    ") o(object, acl), aclexplode(acl) WHERE grantee = 'tried'::regrole";

static void stage(struct world *w, const char *kind)
{
    create_topic(w, "@T", 1, "");
    configure(w, SETTINGS);
    sql(w, "CREATE SCHEMA shop; CREATE TABLE shop.orders (id serial PRIMARY KEY, ssn text);"
           "CREATE TABLE shop.serial (id bigserial PRIMARY KEY, payload json);"
           "CREATE TABLE shop.log (id bigserial PRIMARY KEY, payload json);"
           "CREATE TABLE shop.routed (id uuid PRIMARY KEY DEFAULT gen_random_uuid(),"
           " aggregatetype text, aggregateid text, payload json)");
    command(w, 0, "migrate");
    static const char ROWS[] = WRITE_EVENTS_TO_ALL "INSERT INTO shop.orders DEFAULT VALUES";
    sql(w, ROWS);
    command(w, 0,
            "run --drain --table shop.events,shop.serial,shop.numbered,shop.changes,shop.routed,"
            "shop.log");
    sql(w, ROWS);
    sql(w, STATE);
    make_role(w, "tried", kind);
}

/* Runs `before`, and then the statements as the role, and takes it all back but the ids drawn. */
static const char *rehearse(struct world *w, const char *before, const char *statements)
{
    sql(w, "SELECT setval(pg_get_serial_sequence(outbox::text, 'id'), 100) FROM pgcrier.outbox");
    sql(w, text("BEGIN; %s; SET LOCAL SESSION AUTHORIZATION tried", before));
    PGresult *result = PQexec(w->db, statements);
    const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *outcome = code ? text("%s: %s", code, PQresultErrorMessage(result)) : "";
    PQclear(result);
    sql(w, "ROLLBACK");
    return outcome;
}

static void assert_refused(struct world *w, const char *const *attempts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        require(strncmp(rehearse(w, "", attempts[i]), DENIED, strlen(DENIED)) == 0,
                "not denied: %s", attempts[i]);
}

/* Returns the privileges without which the work still succeeds, as REVOKE statements. */
static const char *find_spare_grants(struct world *w, const char *work)
{
    assert_string_equal(rehearse(w, "", work), "");
    assert_refused(w, NOBODYS, COUNT_OF(NOBODYS));
    const char *spare = "";
    for (const char *line = sql(w, REVOCATIONS); *line; line = strchr(line, '\n') + 1) {
        const char *revocation = text("%.*s", (int)strcspn(line, "\n"), line);
        if (!*rehearse(w, revocation, work))
            spare = text("%s%s;", spare, revocation);
    }
    return spare;
}

SCENARIO(the_applications_grants_are_enough_and_no_more)
{
    stage(w, "application");
    assert_string_equal(find_spare_grants(w, APPLICATION), "");
    assert_refused(w, ONLY_OPERATORS, COUNT_OF(ONLY_OPERATORS));
    assert_refused(w, (const char *const[]){WORKER, "TABLE mail.inbox"}, 2);
    assert_has(output_of(command(w, 0, "migrate --grants a --as application --table shop.changes")),
               "needs no grant");
    assert_has(log_of(command(w, 2, "migrate --as application")), "--grants");
}

SCENARIO(the_workers_grants_are_enough_and_no_more)
{
    stage(w, "worker");
    assert_string_equal(find_spare_grants(w, WORKER), "");
    assert_refused(w, ONLY_OPERATORS, COUNT_OF(ONLY_OPERATORS));
    assert_refused(w, (const char *const[]){APPLICATION, "TABLE pgcrier.schedule"}, 2);
}

SCENARIO(the_operators_grants_are_enough_and_no_more)
{
    stage(w, "operator");
    /* No SQL function reads these two, but the commands do. */
    const char *spare = find_spare_grants(w, OPERATOR);
    assert_int_equal(count_of(spare, "REVOKE"), 2);
    static const char *const READ_BY[][2] = {{"version", "status"},
                                             {"shape", "replay --all --table shop.changes"}};
    for (size_t i = 0; i < COUNT_OF(READ_BY); i++) {
        assert_has(spare, text("REVOKE SELECT ON pgcrier.%s FROM", READ_BY[i][0]));
        sql(w, text("REVOKE SELECT ON pgcrier.%s FROM tried", READ_BY[i][0]));
        assert_has(log_of(command(w, 1, text("%s %s", READ_BY[i][1], as_role(w, "tried")))),
                   "permission denied");
        sql(w, text("GRANT SELECT ON pgcrier.%s TO tried", READ_BY[i][0]));
    }
    assert_has(rehearse(w, "REVOKE SELECT ON shop.changes FROM tried",
                        "SELECT pgcrier.snapshot_next(spec ->> 'name', 1) FROM pgcrier.capture"),
               "permission denied for the snapshots");

    static const char *const COMMANDS[] = {"status",
                                           "status --id 1",
                                           "pause",
                                           "resume",
                                           "quarantine list",
                                           "quarantine retry 2 --table shop.events",
                                           "quarantine discard --all --table shop.log",
                                           "replay --all --table shop.changes",
                                           "verify --table shop.events",
                                           "schedule add a @daily --payload 1 --table shop.serial",
                                           "schedule list",
                                           "schedule remove a",
                                           "inbox list --table mail.inbox",
                                           "inbox retry --all --table mail.inbox",
                                           "inbox skip mail.inbox 0:0",
                                           "mirror skip shop.copy 0:0",
                                           "snapshot --table shop.routed",
                                           "snapshot --table shop.changes"};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        assert_lacks(output_of(command(w, 0, text("%s %s", COMMANDS[i], as_role(w, "tried")))),
                     "denied");
    assert_string_equal(sql(w, "SELECT state FROM shop.changes ORDER BY id DESC"), "{\"id\":2}");
    command(w, 1, text("run --drain --table shop.events %s", as_role(w, "tried")));
}

SCENARIO(default_privileges_give_no_trigger_on_a_captures_outbox_and_check_warns_of_readers)
{
    sql(w, "CREATE ROLE anon; CREATE TABLE orders (id int PRIMARY KEY); ALTER DEFAULT PRIVILEGES "
           "GRANT ALL ON TABLES TO anon");
    configure(w, "sink: stdout\noutboxes: [{table: changes, entity: {capture: orders}}, private]");
    command(w, 0, "migrate");
    assert_false(holds(w, "has_table_privilege('anon', 'changes', 'TRIGGER')"));
    sql(w, "REVOKE ALL ON private FROM anon");
    const char *found = output_of(command(w, 0, "check"));
    assert_has(found, "public.changes: it can be read by anon");
    assert_int_equal(count_of(found, "can be read by"), 1);
    sql(w, "GRANT SELECT ON private TO PUBLIC");
    assert_has(output_of(command(w, 0, "check")), "REVOKE ALL ON public.private FROM PUBLIC");
}
