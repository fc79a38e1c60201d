#include "publisher/archive/replay.h"

#include "publisher/encode/encoder.h"
#include "publisher/sink/finisher.h"
#include "publisher/sink/sink.h"
#include "publisher/store/rows.h"
#include "schema/sql.h"
#include "schema/statements.h"

#include <inttypes.h>

#define BATCH_BYTES (4 << 20)
/* A command does not wait for ever. */
#define PATIENCE_MS 20000

struct batch {
    struct store_rows rows;
    struct encoded encoded;
    size_t unresolved;
    size_t delivered;
};

struct sending {
    struct record_sender sender; /* first: a record finds it by this */
    struct replay *replay;
    const struct archive *archive;
    struct statements statements;
    struct encoder encoder;
    struct outage brokers;
    struct sink *sink;
    struct timer *alarm;
    struct batch *batch;
    uint64_t deadline;
    struct error *error;
};

bool replay_survey(const struct archive *archive, const struct ranges *ids,
                   struct replay_survey *survey, struct error *error)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    archive_add(archive, request, sql_outbox_replay_survey, ids, PG_PLAIN);
    bool fine = pg_session_run(archive->session, request, error);
    if (fine)
        *survey = (struct replay_survey){pg_integer(pg_result(request, 0), 0, "rows"),
                                         pg_integer(pg_result(request, 0), 0, "last"),
                                         pg_integer(pg_result(request, 0), 0, "scrubbed"),
                                         pg_integer(pg_result(request, 0), 0, "outdated_keys")};
    pg_request_free(request);
    return fine;
}

static void batch_free(struct batch *batch)
{
    PQclear(batch->rows.values);
    free(batch->rows.items);
    encoded_free(&batch->encoded);
    free(batch);
}

static void on_resolved(struct record *record, enum record_outcome outcome, const char *reason)
{
    struct sending *sending = (struct sending *)record->sender;
    struct batch *batch = sending->batch;
    struct store_row *row = &batch->rows.items[record - batch->encoded.records];
    batch->unresolved--;
    row->delivered = outcome == RECORD_DELIVERED;
    batch->delivered += row->delivered;
    if (row->delivered)
        sending->deadline = uv_now(sending->replay->loop) + PATIENCE_MS;
    if (outcome == RECORD_REFUSED || outcome == RECORD_DEFERRED)
        error_set(sending->error, ERROR_FATAL, "topic %s refused row %" PRId64 ": %s",
                  record->topic, row->id, reason);
}

static void wake(void *data)
{
    uv_stop(((struct sending *)data)->replay->loop);
}

/* Turns the loop once. False once there is no more hope. */
static bool turn(struct sending *sending)
{
    const char *trouble = sending->sink->type->status(sending->sink).trouble;
    if (timer_now() >= sending->deadline && sending->error->class == ERROR_NONE)
        error_set(sending->error, ERROR_FATAL, "the sink has taken nothing for %d s%s%s",
                  PATIENCE_MS / 1000, trouble ? ": " : "", trouble ? trouble : "");
    if (sending->error->class != ERROR_NONE)
        return false;
    timer_after(sending->alarm, 100);
    uv_run(sending->replay->loop, UV_RUN_ONCE);
    return true;
}

static bool topics_are_ready(struct sending *sending)
{
    bool ready = sending->sink->type->status(sending->sink).ready;
    for (size_t i = 0; i < sending->batch->rows.count; i++) {
        const char *topic = sending->batch->encoded.records[i].topic;
        const char *why = NULL;
        enum topic_state state = sending->sink->type->topic(sending->sink, topic, &why);
        /* A sink that learns about a topic only by sending has to be given some tries. */
        if (state == TOPIC_BLOCKED && (!sending->sink->abilities.learns_by_sending ||
                                       timer_now() + 1000 >= sending->deadline))
            error_set(sending->error, ERROR_FATAL, "topic %s takes no records%s%s", topic,
                      why ? ": " : "", why ? why : "");
        const struct record *record = &sending->batch->encoded.records[i];
        ready = ready && topic_state_is_ready(state) &&
                (!record->schemas ||
                 sending->sink->type->forecast(sending->sink, record, &why) != RECORD_UNDECIDED);
    }
    return ready;
}

/* Sends what is not delivered yet, without waiting for it. */
static bool send_rest(struct sending *sending)
{
    struct batch *batch = sending->batch;
    while (!topics_are_ready(sending))
        if (!turn(sending))
            return false;
    for (size_t i = 0; i < batch->rows.count; i++) {
        if (batch->rows.items[i].delivered)
            continue;
        batch->unresolved++;
        batch->encoded.records[i].sender = &sending->sender;
        sending->sink->type->send(sending->sink, &batch->encoded.records[i]);
    }
    return true;
}

static bool await_batch(struct sending *sending)
{
    struct batch *batch = sending->batch;
    while (batch->delivered < batch->rows.count)
        if (!turn(sending) || (!batch->unresolved && !send_rest(sending)))
            return false;
    sending->replay->count += batch->rows.count;
    batch_free(batch);
    sending->batch = NULL;
    uint64_t until =
        timer_now() + sending->replay->sent(sending->replay->data, sending->replay->count);
    if (until > timer_now())
        uv_sleep((unsigned)(until - timer_now()));
    uv_update_time(sending->replay->loop);
    return true;
}

/* NULL at the end, or after an error. */
static struct batch *read_batch(struct sending *sending, struct ranges *ids)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    struct store_choice choice = {
        ids, &(struct list){0}, {.rows = sending->replay->batch_size, .bytes = BATCH_BYTES}};
    rows_add_read(request, sending->statements.direct.read, &choice,
                  encoder_max_row(&sending->encoder), 0);
    struct batch *batch = NULL;
    struct store_rows rows;
    if (pg_session_run(sending->archive->session, request, sending->error) &&
        PQntuples(pg_result(request, 0)) &&
        rows_take(&rows, pg_result_take(request, 0), &sending->archive->mapping, SIZE_MAX,
                  sending->error)) {
        batch = memory_copy(&(struct batch){.rows = rows}, sizeof *batch);
        ranges_remove(ids, INT64_MIN, batch->rows.items[batch->rows.count - 1].id);
        encoder_run(&sending->encoder, rows.values, &batch->encoded);
        for (size_t i = 0; i < batch->rows.count && sending->replay->topic; i++)
            batch->encoded.records[i].topic = sending->replay->topic;
        if (batch->encoded.flaw_count)
            error_set(sending->error, ERROR_FATAL, "row %" PRId64 " cannot be sent: %s",
                      batch->rows.items[batch->encoded.flaws->index].id,
                      batch->encoded.flaws->flaw.message);
    }
    pg_request_free(request);
    return batch;
}

/* The next batch is read while the last is at the broker. */
static void send_all(struct sending *sending, struct ranges *ids)
{
    for (;;) {
        struct batch *next = read_batch(sending, ids);
        sending->deadline = timer_now() + PATIENCE_MS;
        bool fine =
            (!sending->batch || await_batch(sending)) && sending->error->class == ERROR_NONE;
        if (next && !fine)
            batch_free(next);
        if (!next || !fine)
            return;
        sending->batch = next;
        sending->deadline = timer_now() + PATIENCE_MS;
        if (!send_rest(sending))
            return;
    }
}

bool replay_run(struct replay *replay, const struct archive *archive, struct ranges *ids,
                struct error *error)
{
    struct sending sending = {.sender = {on_resolved},
                              .replay = replay,
                              .archive = archive,
                              .brokers = {.log = replay->log, .subject = "kafka"},
                              .error = error};
    struct declared declared = {.outboxes = (struct outbox_settings *)archive->outbox,
                                .outbox_count = 1};
    struct surroundings surroundings = {.loop = replay->loop,
                                        .log = replay->log,
                                        .kafka = replay->kafka,
                                        .brokers = &sending.brokers,
                                        .declared = &declared};
    struct sinks sinks;
    if (!sinks_open(&sinks,
                    &(struct destination_setup){.surroundings = &surroundings, .replays = true},
                    error))
        return false;
    sending.sink = sinks_attach(&sinks, archive->outbox, wake, &sending);
    struct finisher *finisher =
        finisher_wrap(&sending.sink, archive->outbox, &surroundings, wake, &sending);
    statements_build(&sending.statements, &archive->mapping, AFTER_PUBLISH_KEEP);
    encoder_init(&sending.encoder, archive->outbox, &archive->mapping,
                 sending.sink->abilities.max_record);
    sending.alarm = timer_new(replay->loop, wake, &sending);
    send_all(&sending, ids);
    replay->stuck = sending.batch && sending.batch->unresolved;
    if (replay->stuck)
        return false;
    if (sending.batch)
        batch_free(sending.batch);
    sinks_free(&sinks);
    finisher_free(finisher);
    timer_free(sending.alarm);
    encoder_free(&sending.encoder);
    statements_free(&sending.statements);
    return error->class == ERROR_NONE;
}
