/* Inboxes and mirrors that an earlier release has made. Their tables are the same in schema
 * versions 5 and 6. */
#include "scenarios/consuming.h"
#include "scenarios/roles.h"

/* What `migrate --grants sidecar` printed then for them. */
static const char GRANTS[] =
    "CREATE ROLE sidecar LOGIN; GRANT USAGE ON SCHEMA pgcrier, public TO sidecar;"
    "GRANT SELECT ON pgcrier.version, pgcrier.capture TO sidecar;"
    "GRANT SELECT, UPDATE ON pgcrier.outbox, pgcrier.lease, pgcrier.feed TO sidecar;"
    "GRANT SELECT, INSERT, DELETE ON pgcrier.discarded TO sidecar;"
    "GRANT SELECT, INSERT, UPDATE, DELETE ON pgcrier.sidecar, pgcrier.claim, pgcrier.failure, "
    "pgcrier.schedule, copy TO sidecar;"
    "GRANT SELECT, INSERT, UPDATE ON pgcrier.incarnation, inbox, inbox_offsets, copy_offsets, "
    "copy_deleted TO sidecar; ALTER TABLE copy OWNER TO sidecar";

static void produce_order(struct world *w, int sequence, int second, int total)
{
    produce_record(w, 0, "1",
                   slice_of(text("{\"entity_id\":\"1\",\"sequence\":%d,\"change_type\":\"Updated\","
                                 "\"timestamp\":\"2027-01-02T03:04:%02d.000000Z\",\"state\":"
                                 "{\"id\":1,\"total\":%d}}",
                                 sequence, second, total)),
                   "", "");
}

/* Both have taken in the one record that @T has. */
static void restore(struct world *w)
{
    postgres_tool(&w->postgres, "psql",
                  "-v ON_ERROR_STOP=1 -f " SOURCE_DIR "/tests/scenarios/stored/version_5.sql");
    create_topic(w, "@T", 2, "");
    produce_order(w, 9, 1, 10);
    sql(w, GRANTS);
    sql(w, "UPDATE inbox_offsets SET topic = '@T'; UPDATE copy_offsets SET topic = '@T', partition "
           "= 0; UPDATE copy SET pgcrier_sequence = 9, total = 10; UPDATE inbox SET "
           "idempotency_key = '@T:0:0', created_at = now(), payload = '{\"entity_id\":\"1\","
           "\"sequence\":9,\"change_type\":\"Updated\",\"timestamp\":\"2027-01-02T03:04:01."
           "000000Z\",\"state\":{\"id\":1,\"total\":10}}'");
    configure(w, "inboxes: [{table: inbox, source: stored, topics: ['@T']}]\n"
                 "mirrors: [{table: copy, topic: '@T'}]");
}

SCENARIO(stored_inboxes_and_mirrors_are_migrated_under_workers_and_lose_nothing)
{
    restore(w);
    struct writers *workers =
        writers_start((struct writing){w->postgres.url, 1,
                                       "INSERT INTO inbox (source, idempotency_key, payload) "
                                       "VALUES ('own', gen_random_uuid(), '0');"
                                       "UPDATE inbox SET state = 'processed' WHERE source = 'own' "
                                       "AND state = 'pending'; SELECT count(*) FROM copy",
                                       .keys = 1, .pause_ms = 5});
    await(writers_commits(workers) > 10);
    command(w, 0, "migrate");
    uint64_t before = writers_commits(workers);
    await(writers_commits(workers) > before + 10);
    assert_unharmed(writers_stop(workers));
    assert_false(
        holds(w, "EXISTS (SELECT FROM inbox WHERE source = 'own' AND state <> 'processed')"));

    /* The first record after the upgrade is from an outbox whose ids have started again. */
    const char *drain = text("run --drain %s", as_role(w, "sidecar"));
    produce_order(w, 1, 2, 20);
    assert_lacks(log_of(command(w, 0, drain)), "again");
    assert_int_equal(number(w, "SELECT total FROM copy"), 20);
    sql(w, "UPDATE inbox_offsets SET next_offset = 0");
    command(w, 0, drain);
    assert_int_equal(number(w, "SELECT count(*) FROM inbox WHERE source = 'stored'"), 2);
    assert_lacks(output_of(command(w, 0, text("check %s", as_role(w, "sidecar")))), "GRANT");
}

SCENARIO(a_stored_offset_gets_an_anchor_before_any_new_record_comes)
{
    restore(w);
    command(w, 0, "migrate");
    const char *drain = text("run --drain %s", as_role(w, "sidecar"));
    command(w, 0, drain);
    recreate_topic(w, 2, "");
    produce_order(w, 10, 2, 20);
    command(w, 0, drain);
    assert_int_equal(number(w, "SELECT total FROM copy"), 20);
    assert_int_equal(number(w, "SELECT count(*) FROM inbox"), 2);
}
