/* The fast ways in which a mirror is written, and tombstones. */
#include "scenarios/consuming.h"

#define COLUMNS "t, v, c, n, f, b, at, raw, tags, grid, doc, word, span, bits, u"

static void add_orders(struct world *w, int first, int last)
{
    sql(w, text("INSERT INTO orders SELECT i, (ARRAY['', 'null', E'\"\\\\\\n\\u00e9\\U0001F600', "
                "NULL, ' {1} '])[1 + i %% 5], left(md5(i::text), i %% 6), 'c', i / 7.0, i / 3.0, "
                "nullif(i %% 3, 2)::int::bool, now() + i * interval '1.000001s', "
                "sha256(i::text::bytea), ARRAY['a\"', NULL, 'NULL', i::text], "
                "CASE WHEN i %% 2 = 0 THEN ARRAY[[i, 2], [3, NULL]] END, "
                "(ARRAY['{\"a\": 1.10}', '[\"\\\\\"]', '7', 'true', NULL])[1 + i %% 5]::jsonb, "
                "to_jsonb(i || '\"'), int4range(0, i), i::bit(12), gen_random_uuid() "
                "FROM generate_series(%d, %d) i",
                first, last));
}

SCENARIO(large_batches_go_as_columns_and_keep_every_value)
{
    stage_orders(w, "t text, v varchar(5), c char(3), n numeric(12,4), f float8, b bool, at "
                    "timestamptz, raw bytea, tags text[], grid int[], doc jsonb, word jsonb, span "
                    "int4range, bits bit(12), u uuid");
    sql(w, "CREATE TABLE statements (context text); CREATE FUNCTION note() RETURNS trigger "
           "LANGUAGE plpgsql AS $$ DECLARE context text; BEGIN GET DIAGNOSTICS context = "
           "PG_CONTEXT; INSERT INTO public.statements VALUES (context); RETURN NULL; END $$; "
           "CREATE TRIGGER note AFTER INSERT ON copy EXECUTE FUNCTION note()");
    add_orders(w, 1, 3000);
    command(w, 0, "run --drain --table outbox");
    command(w, 0, "run --drain");
    assert_true(copy_is_equal(w, COLUMNS));
    assert_true(holds(w, "SELECT bool_and(context ~ 'e.cell2') AND bool_or(context !~ 'ON "
                         "CONFLICT') FROM statements"));

    /* New entities, among which come changes, deletes and resends. */
    add_orders(w, 3001, 4500);
    sql(w, "UPDATE orders SET t = 'changed', tags = NULL WHERE id % 400 = 0; DELETE FROM orders "
           "WHERE id % 401 = 0");
    command(w, 0, "run --drain --table outbox");
    command(w, 0, "replay --id 1-900");
    command(w, 0, "run --drain");
    assert_true(copy_is_equal(w, COLUMNS));
    command(w, 0, "verify --table copy --source orders");
}

struct record_text {
    const char *key, *value, *headers;
};

static void deliver(struct world *w, const struct record_text *records, size_t count)
{
    rd_kafka_t *producer = client_new(RD_KAFKA_PRODUCER, w->brokers, "max.in.flight=1");
    topic_size(producer, w->topic, 1);
    for (size_t i = 0; i < count; i++)
        topic_produce(producer, w->topic, records[i].key, slice_of(records[i].value),
                      records[i].headers ? records[i].headers : "");
    rd_kafka_flush(producer, PATIENCE_MS);
    rd_kafka_destroy(producer);
    command(w, 0, "run --drain");
}

#define DELIVER(w, ...)                                                                            \
    deliver(w, (const struct record_text[]){__VA_ARGS__},                                          \
            COUNT_OF(((const struct record_text[]){__VA_ARGS__})))

static const char *event(const char *id, int sequence)
{
    return text("{\"entity_id\":\"%s\",\"sequence\":%d,\"change_type\":\"Updated\",\"state\":{"
                "\"n\":%d}}",
                id, sequence, sequence);
}

static const char *rows_of(struct world *w, const char *table)
{
    return sql(w, text("SELECT coalesce(string_agg(pgcrier_entity_id || n, ' ' ORDER BY "
                       "pgcrier_entity_id), '') FROM %s",
                       table));
}

/* A mirror that reads the topic in one batch must agree with one that has followed it. */
static void expect_rows(struct world *w, const char *rows)
{
    configure(w, "mirrors: [{table: copy, topic: '@T'}, {table: late, topic: '@T'}]");
    command(w, 0, "run --drain");
    assert_string_equal(rows_of(w, "copy"), rows);
    assert_string_equal(rows_of(w, "late"), rows);
}

SCENARIO(a_mirror_applies_tombstones_with_and_without_a_sequence)
{
    create_topic(w, "@T", 1, "");
    configure(w, "mirrors: [{table: copy, topic: '@T'}]");
    DELIVER(w, {"a", event("a", 1)}, {"b", event("b", 2)}, {"c", event("c", 9)},
            {"d", event("d", 4)}, {"e", event("e", 5)}, {"f\"", event("f\\\"", 6)});
    DELIVER(w, {"x", NULL, "entity_id=a sequence=7"}, {"c", NULL, "entity_id=c sequence=8"},
            {"d", NULL}, {"e", NULL}, {"f\"", NULL}, {"\xff", NULL}, {NULL, NULL});
    assert_string_equal(rows_of(w, "copy"), "b2 c9");
    DELIVER(w, {"a", event("a", 1)}, {"d", event("d", 3)}, {"e", event("e", 10)});
    expect_rows(w, "b2 c9 e10");

    /* Reading the topic again, it meets the tombstone of e with the later row in place. */
    sql(w, "TRUNCATE copy_offsets");
    expect_rows(w, "b2 c9 e10");
}

SCENARIO(a_key_alone_deletes_nothing_where_keys_are_not_entity_ids)
{
    create_topic(w, "@T", 1, "");
    configure(w, "mirrors: [{table: copy, topic: '@T'}]");
    DELIVER(w, {"b", event("a", 1)}, {"c", event("b", 2)});
    DELIVER(w, {"b", NULL}, {"b", NULL, "entity_id=a"});
    expect_rows(w, "b2");
}

SCENARIO(an_inbox_takes_a_delete_once_whether_as_its_event_or_as_its_tombstone)
{
    create_topic(w, "@T", 1, "");
    configure(w, "inboxes: [{table: inbox, topics: ['@T']}]");
    DELIVER(w, {"a", "1", "event_id=1"}, {"a", NULL, "event_id=1 entity_id=a"},
            {"b", NULL, "event_id=2 entity_id=b change_type=Deleted"});
    assert_string_equal(sql(w, "SELECT string_agg(concat_ws(' ', aggregate_id, payload_kind, "
                               "event_type), '|' ORDER BY sequence) FROM inbox"),
                        "a json|b tombstone Deleted");
    assert_lacks(file_read(w->postgres.process.log), "duplicate key");
}

SCENARIO(a_delete_in_a_partitioned_mirror_takes_no_row_of_another_partition)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE TABLE copy (pgcrier_entity_id text PRIMARY KEY, pgcrier_sequence bigint NOT "
           "NULL) PARTITION BY LIST (pgcrier_entity_id); CREATE TABLE copy_a PARTITION OF copy FOR "
           "VALUES IN ('a'); CREATE TABLE copy_b PARTITION OF copy DEFAULT");
    configure(w, "mirrors: [{table: copy, topic: '@T'}]");
    DELIVER(w, {"a", event("a", 1)}, {"b", event("b", 2)});
    DELIVER(w, {"a", NULL, "entity_id=a sequence=3"});
    assert_string_equal(rows_of(w, "copy"), "b2");
}
