#include "support/checker.h"

#include "support/topic.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define NOT_SEEN INT64_MAX

static int by_identity(const struct event *a, const struct event *b)
{
    return a->identity[0] != b->identity[0] ? ORDER(a->identity[0], b->identity[0])
                                            : ORDER(a->identity[1], b->identity[1]);
}

static int by_identity_and_turn(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    return by_identity(a, b) ? by_identity(a, b) : ORDER(a->turn, b->turn);
}

static int by_lane_and_turn(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    return a->lane != b->lane ? ORDER(a->lane, b->lane) : ORDER(a->turn, b->turn);
}

static void sort(struct events *events, int (*order)(const void *, const void *))
{
    if (events->count)
        qsort(events->items, events->count, sizeof *events->items, order);
}

struct verdict checker_judge(struct events *written, struct events *seen)
{
    struct verdict verdict = {.written = written->count};
    sort(written, by_identity_and_turn);
    sort(seen, by_identity_and_turn);
    size_t next = 0;
    for (size_t i = 0; i < written->count; i++) {
        struct event *event = &written->items[i];
        event->arrived = NOT_SEEN;
        for (; next < seen->count && by_identity(&seen->items[next], event) <= 0; next++) {
            const struct event *copy = &seen->items[next];
            if (by_identity(copy, event) || copy->lane != event->lane ||
                copy->content != event->content ||
                (event->payload && copy->payload != event->payload))
                verdict.invented++;
            else if (event->arrived != NOT_SEEN)
                verdict.duplicates++;
            else
                event->arrived = copy->turn;
        }
        verdict.lost += event->arrived == NOT_SEEN && !event->excused;
        verdict.waiting += event->arrived == NOT_SEEN && event->excused;
    }
    verdict.invented += seen->count - next;

    sort(written, by_lane_and_turn);
    int64_t latest = INT64_MIN;
    for (size_t i = 0; i < written->count; i++) {
        const struct event *event = &written->items[i];
        latest = i && event->lane == event[-1].lane ? latest : INT64_MIN;
        verdict.disordered += event->lane && event->arrived < latest;
        latest = event->arrived > latest ? event->arrived : latest;
    }
    return verdict;
}

void checker_watch(PGconn *db, const char *table, const char *default_topic, bool entity)
{
    db_run(db, text("CREATE TABLE IF NOT EXISTS public.truth (turn bigserial, outbox regclass, id "
                    "bigint, event_id uuid, topic text, key text, payload bytea);"
                    "CREATE FUNCTION public.\"tell %s\"() RETURNS trigger LANGUAGE plpgsql "
                    "SECURITY DEFINER AS $$ BEGIN  INSERT INTO public.truth (outbox, id, event_id, "
                    "topic, key, payload)  SELECT TG_RELID, id, event_id, coalesce(%s, '%s'), %s "
                    "FROM written ORDER BY id; RETURN NULL; END $$;"
                    "CREATE TRIGGER tell AFTER INSERT ON %s REFERENCING NEW TABLE written EXECUTE "
                    "FUNCTION public.\"tell %s\"()",
                    replace_all(table, "\"", ""), entity ? "NULL" : "topic", default_topic,
                    entity ? "entity_id, NULL"
                           : "key, CASE WHEN pg_column_size(payload) < 1900 THEN "
                             "CASE WHEN pg_typeof(payload) = 'bytea'::regtype THEN "
                             "payload::text::bytea ELSE textsend(payload::text) END END",
                    table, replace_all(table, "\"", "")));
}

const char *checker_sent(PGconn *db, const char *table)
{
    return text(
        "%s",
        db_run(
            db,
            text("SELECT '(' || concat_ws(' OR ', (SELECT attname FROM pg_attribute WHERE attrelid "
                 "= t AND "
                 "attname = 'published'), (SELECT format('id::int8 <@ (SELECT "
                 "coalesce(range_agg(s), ''{}'') "
                 "FROM pgcrier.receipt, unnest(ids) s WHERE outbox = %%L::regclass)', t) WHERE "
                 "to_regclass('pgcrier.receipt') IS NOT NULL)) || ')' FROM to_regclass($$%s$$) t",
                 table)));
}

static uint64_t hash(uint64_t seed, struct slice bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        seed = (seed ^ (unsigned char)bytes.data[i]) * UINT64_C(0x100000001b3);
    return seed * 31 + bytes.size + 1;
}

static struct event *add(struct events *events, struct slice event_id, struct slice topic,
                         struct slice key, struct slice sequence)
{
    struct event *event = APPEND(events->items, events->count);
    *event = (struct event){
        .identity = {hash(1, event_id), hash(UINT64_C(0xcbf29ce484222325), event_id)},
        .lane = key.data ? hash(hash(1, topic), key) : 0,
        .content = hash(hash(1, topic), sequence),
        .turn = (int64_t)events->count};
    return event;
}

void checker_see(struct events *seen, struct slice event_id, struct slice topic, struct slice key,
                 struct slice sequence, struct slice payload)
{
    add(seen, event_id, topic, key, sequence)->payload = hash(1, payload);
}

static void see(const rd_kafka_message_t *message, void *data)
{
    checker_see(
        data, kafka_message_header(message, "event_id"),
        slice_of(rd_kafka_topic_name(message->rkt)), (struct slice){message->key, message->key_len},
        kafka_message_header(message, "sequence"), (struct slice){message->payload, message->len});
}

static struct slice value(const PGresult *row, int column)
{
    return PQgetisnull(row, 0, column)
               ? (struct slice){0}
               : (struct slice){PQgetvalue(row, 0, column), (size_t)PQgetlength(row, 0, column)};
}

/* A row is excused while it is pending, and for good once it has been discarded. */
static void read_truth(PGconn *db, struct events *written)
{
    const char *pending = "";
    PGresult *tables = PQexec(db, "SELECT DISTINCT outbox FROM public.truth");
    for (int i = 0; i < PQntuples(tables); i++)
        pending = text("%s UNION SELECT event_id FROM %s WHERE NOT %s", pending,
                       PQgetvalue(tables, i, 0), checker_sent(db, PQgetvalue(tables, i, 0)));
    PQclear(tables);
    PQsendQueryParams(db,
                      text("SELECT event_id::text, topic, key, id::text, payload, w.event_id IS "
                           "NOT NULL FROM public.truth LEFT JOIN (SELECT NULL::uuid AS event_id "
                           "%s) w USING (event_id) WHERE event_id NOT IN (SELECT event_id FROM "
                           "pgcrier.discarded WHERE event_id IS NOT NULL) ORDER BY turn",
                           pending),
                      0, NULL, NULL, NULL, NULL, 1);
    PQsetSingleRowMode(db);
    for (PGresult *row; (row = PQgetResult(db)); PQclear(row)) {
        require(PQresultStatus(row) != PGRES_FATAL_ERROR, "%s", PQresultErrorMessage(row));
        if (!PQntuples(row))
            continue;
        struct event *event =
            add(written, value(row, 0), value(row, 1), value(row, 2), value(row, 3));
        event->payload = value(row, 4).data ? hash(1, value(row, 4)) : 0;
        event->excused = *PQgetvalue(row, 0, 5);
    }
}

struct verdict checker_run_with(PGconn *db, void (*show)(struct events *seen, void *data),
                                void *data)
{
    struct events written = {0};
    struct events seen = {0};
    read_truth(db, &written);
    show(&seen, data);
    struct verdict verdict = checker_judge(&written, &seen);
    free(written.items);
    free(seen.items);
    return verdict;
}

static void show_topics(struct events *seen, void *data)
{
    const char **where = data;
    char *names = memory_text(where[1]);
    for (char *rest = names, *name; (name = strsep(&rest, " "));)
        if (*name)
            topic_scan(where[0], name, see, seen);
    free(names);
}

struct verdict checker_run(PGconn *db, const char *brokers, const char *topics)
{
    return checker_run_with(db, show_topics, (const char *[]){brokers, topics});
}
