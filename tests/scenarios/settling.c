/* Rows that reach the broker and then cannot be marked or deleted, and rows that cannot be read. */
#include "scenarios/world.h"

#define CAUSE "SELECT cause FROM pgcrier.status()"

static void add_trigger(struct world *w, const char *when, const char *body)
{
    sql(w,
        text("CREATE SEQUENCE firings; CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql "
             "AS $$ BEGIN %s; RETURN NEW; END $$; CREATE %s EXECUTE FUNCTION meddle()",
             body, when));
}

static void drain_through_errors(struct world *w, const char *sqlstate, const char *settings)
{
    stage_events(w, "", text("progress: column\nbatch_size: 200\n%s", settings));
    add_trigger(
        w, "TRIGGER meddle BEFORE UPDATE ON outbox",
        text("IF nextval('public.firings') %% 7 = 0 THEN RAISE SQLSTATE '%s'; END IF", sqlstate));
    insert(w, 20000, 100);
    command(w, 0, "run --drain");
    assert_int_equal(judge_delivered(w), 0);
    assert_true(holds(w, "SELECT last_value > 14 FROM firings"));
}

SCENARIO(exactly_once_holds_when_every_seventh_settling_raises_an_error)
{
    drain_through_errors(w, "0A000", "delivery: exactly-once");
}

SCENARIO(at_least_once_sends_nothing_again_for_a_settling_that_raises_an_error)
{
    drain_through_errors(w, "42703", "");
}

SCENARIO(exactly_once_holds_while_no_batch_can_be_settled_and_new_ones_commit)
{
    stage_events(w, "", "progress: column\ndelivery: exactly-once\nbatch_size: 50");
    add_trigger(w, "TRIGGER meddle BEFORE UPDATE ON outbox", "RAISE SQLSTATE '0A000'");
    struct process *sidecar = start(w, "run");
    struct writers *writers = writers_start(
        (struct writing){w->postgres.url, 2, WRITE_EVENTS("outbox"), .keys = 20, .pause_ms = 5});
    await(holds(w, "SELECT epoch >= 2 FROM pgcrier.lease"));
    await(holds(w, "(" CAUSE ") LIKE '%cannot settle%'"));
    assert_unharmed(writers_stop(writers));
    process_end(sidecar, SIGKILL);
    sql(w, "DROP TRIGGER meddle ON outbox");
    command(w, 0, "run --drain");
    assert_int_equal(judge_delivered(w), 0);
}

static void insert_two_keys(struct world *w)
{
    sql(w, "INSERT INTO outbox (key, payload) VALUES ('stuck', '1'), ('free', '2')");
}

/* Row 1, with key "stuck", cannot be finished until `remedy` has been run on `holder`. */
static void hold_only_its_key(struct world *w, const char *why, PGconn *holder, const char *remedy)
{
    insert(w, 500, 5);
    struct process *sidecar = start(w, "run");
    await(pending(w) == 1);
    insert_two_keys(w);
    await_within(HEALTHY_ROW_MS, pending(w) == 2);
    assert_has(sql(w, "SELECT error FROM pgcrier.failures('outbox') WHERE id = 1"), why);
    assert_non_null(sql(w, CAUSE));

    process_end(sidecar, SIGKILL);
    start(w, "run");
    insert_two_keys(w);
    await(pending(w) == 3);
    assert_int_equal(records(w, "@T").count, 504);
    db_run(holder, remedy);
    assert_int_equal(judge_delivered(w), 0);
    await(sql(w, CAUSE) == NULL);
}

static void hold_by_foreign_key(struct world *w, const char *timing)
{
    stage_events(w, "", "after_publish: delete\ndelivery: exactly-once");
    insert_two_keys(w);
    sql(w, text("CREATE TABLE audit (event bigint CONSTRAINT kept REFERENCES outbox %s);"
                "INSERT INTO audit VALUES (1)",
                timing));
    hold_only_its_key(w, "constraint kept", w->db, "DELETE FROM audit");
}

SCENARIO(a_foreign_key_to_a_delivered_row_holds_only_its_key)
{
    hold_by_foreign_key(w, "");
}

SCENARIO(a_deferred_foreign_key_to_a_delivered_row_holds_only_its_key)
{
    hold_by_foreign_key(w, "DEFERRABLE INITIALLY DEFERRED");
}

SCENARIO(a_lock_on_a_pending_row_holds_only_its_key)
{
    stage_events(w, "", "progress: column\ndelivery: exactly-once");
    insert_two_keys(w);
    PGconn *holder = db_connect(w->postgres.url);
    db_run(holder, "BEGIN; SELECT FROM outbox WHERE id = 1 FOR UPDATE");
    hold_only_its_key(w, "locked", holder, "COMMIT");
    PQfinish(holder);
}

SCENARIO(a_trigger_that_keeps_one_row_pending_holds_only_its_key)
{
    stage_events(w, "", "progress: column\ndelivery: exactly-once");
    insert_two_keys(w);
    add_trigger(w, "TRIGGER meddle BEFORE UPDATE ON outbox FOR EACH ROW",
                "IF OLD.id = 1 THEN RETURN NULL; END IF");
    hold_only_its_key(w, "stays pending", w->db, "DROP TRIGGER meddle ON outbox");
}

SCENARIO(a_drain_ends_when_a_delivered_row_can_never_be_finished)
{
    stage_events(w, "", "progress: column");
    insert_two_keys(w);
    sql(w, "ALTER TABLE outbox ADD CONSTRAINT odd CHECK (id <> 1 OR NOT published)");
    assert_has(log_of(command(w, 1, "run --drain")), "need a person");
    assert_string_equal(sql(w, "SELECT state || ' ' || tag FROM pgcrier.failures('outbox')"),
                        "quarantined unfinished");
    sql(w, "ALTER TABLE outbox DROP CONSTRAINT odd; SELECT pgcrier.retry('outbox')");
    command(w, 0, "run --drain");
    assert_int_equal(judge_delivered(w), 0);
}

static void stage_custom(struct world *w, const char *mapping)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE TABLE outbox (id bigserial PRIMARY KEY, key text, body text, published boolean "
           "NOT NULL DEFAULT false)");
    configure(w, text("table: outbox\nlayout: custom\ntopic: '@T'\ncustom: {id: id, pending: NOT "
                      "published, mark: published = true, %s}",
                      mapping));
}

static const char *failures(struct world *w)
{
    return sql(w, "SELECT string_agg(id || tag, ' ' ORDER BY id) FROM pgcrier.failures('outbox')");
}

static void alternate_bad_and_good(struct world *w, const char *mapping)
{
    stage_custom(w, mapping);
    sql(w,
        "INSERT INTO outbox (key, body) SELECT 'k' || i, CASE WHEN i % 2 = 1 THEN 'SECRET{' ELSE "
        "json_build_object('k', gen_random_uuid())::text END FROM generate_series(1, 4) i");
    assert_lacks(log_of(command(w, 1, "run --drain")), "SECRET");
    assert_string_equal(failures(w), "1unreadable 3unreadable");
    assert_int_equal(records(w, "@T").count, 2);
    assert_string_equal(
        sql(w, "SELECT string_agg(state, ' ' ORDER BY row_id) FROM pgcrier.rows('outbox')"),
        "quarantined delivered quarantined delivered");
    assert_has(output_of(command(w, 0, "status --json")), "\"quarantined\":2");

    sql(w, "UPDATE outbox SET body = json_build_object('k', gen_random_uuid()) WHERE id = 1");
    command(w, 0, "quarantine retry 1");
    command(w, 0, "quarantine discard 3");
    command(w, 0, "run --drain");
    assert_int_equal(records(w, "@T").count, 3);
}

SCENARIO(rows_whose_key_cannot_be_worked_out_are_quarantined_one_by_one)
{
    alternate_bad_and_good(w, "payload: body, key: \"body::jsonb ->> 'k'\"");
}

SCENARIO(rows_whose_event_id_cannot_be_worked_out_are_quarantined_one_by_one)
{
    alternate_bad_and_good(w, "payload: body, key: key, event_id: \"(body::jsonb ->> 'k')::uuid\"");
}

SCENARIO(rows_whose_topic_cannot_be_worked_out_are_quarantined_one_by_one)
{
    alternate_bad_and_good(w, "payload: body, key: key, topic: \"body::jsonb ->> 'topic'\"");
}

SCENARIO(an_unreadable_row_is_found_behind_rows_that_wait_for_another)
{
    stage_custom(w, "payload: \"body::jsonb\", key: key");
    sql(w, "INSERT INTO outbox (key, body) VALUES ('a', '{');"
           "INSERT INTO outbox (key, body) SELECT 'a', '1' FROM generate_series(1, 5000);"
           "INSERT INTO outbox (key, body) VALUES ('b', '{'), ('b', '2'), ('c', '3')");
    command(w, 1, "run --drain");
    assert_string_equal(failures(w), "1unreadable 5002unreadable");
    assert_int_equal(records(w, "@T").count, 1);
}

SCENARIO(an_event_id_that_becomes_null_under_a_running_sidecar_is_made_up)
{
    stage_events(w, "", "");
    struct process *sidecar = start(w, "run");
    await_asleep(w);
    sql(w, "ALTER TABLE outbox ALTER event_id DROP NOT NULL;"
           "INSERT INTO outbox (event_id, key, payload) VALUES (NULL, 'a', '1')");
    await(pending(w) == 0);
    assert_has(records(w, "@T").items->headers, "event_id=");
    stop(sidecar);
}

SCENARIO(an_id_that_may_become_null_stalls_its_outbox_visibly)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE TABLE outbox (id bigserial UNIQUE, body text, published boolean DEFAULT false)");
    configure(w,
              "table: outbox\nlayout: custom\ntopic: '@T'\npoll_interval: 200ms\ncustom: {id: id, "
              "pending: NOT published, mark: published = true, payload: body}");
    struct process *sidecar = start(w, "run");
    await_asleep(w);
    sql(w, "ALTER TABLE outbox ALTER id DROP NOT NULL; INSERT INTO outbox (id) VALUES (NULL)");
    await(holds(w, "(" CAUSE ") LIKE '%must be NOT NULL%'"));
    stop(sidecar);
    assert_has(log_of(command(w, 2, "run --drain")), "must be NOT NULL");
}
