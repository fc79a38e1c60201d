#include "publisher/archive/repair.h"

#include "publisher/archive/chunks.h"
#include "publisher/encode/encoder.h"
#include "runtime/codec.h"
#include "runtime/pg/result.h"
#include "runtime/text.h"

#define BATCH_RECORDS 5000
#define BATCH_BYTES (2 << 20)
#define CHUNK_ROWS 2000

/* The arguments of pgcrier.repair_add(). */
enum { IDS, ORIGINS, OFFSETS, SEQUENCES, STATES, STATE_TEXTS, ARRAY_COUNT };

struct repair {
    const struct verification *verification;
    const struct archive *archive;
    struct encoder encoder;
    const char *entity_type; /* NULL for the copy of a Debezium outbox. */
    int64_t first_origin;    /* Numbers the partitions of the topic that is being read. */
    struct pg_array batch[ARRAY_COUNT];
    struct buffer expanded;
    struct repair_report *report;
    struct error error; /* The first one that a record has met. */
};

/* A JSON object of the captured columns' names in records. */
static char *names_in_records(struct repair *repair, struct error *error)
{
    PGresult *columns = pg_session_query(
        repair->archive->session, error,
        "SELECT attname AS name FROM pgcrier.capture, pg_attribute WHERE outbox = "
        "$1::text::regclass AND attrelid = source AND attnum > 0 AND NOT attisdropped",
        PG_PARAMETERS(repair->archive->outbox->queue.sql));
    if (!columns)
        return NULL;
    struct buffer names = {0};
    buffer_add_char(&names, '{');
    for (int row = 0; row < PQntuples(columns); row++) {
        buffer_add_text(&names, row ? "," : "");
        text_add_json(&names, slice_of(pg_text(columns, row, "name")));
        buffer_add_char(&names, ':');
        entity_add_name(&repair->encoder, &names, slice_of(pg_text(columns, row, "name")));
    }
    buffer_add_char(&names, '}');
    PQclear(columns);
    return buffer_take(&names);
}

static void send_batch(struct repair *repair)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, "SELECT pgcrier.repair_add($1, $2, $3, $4, $5, $6)", PG_PREPARED);
    for (size_t i = 0; i < ARRAY_COUNT; i++) {
        enum pg_type type = repair->batch[i].type;
        pg_bind_array(request, &repair->batch[i]);
        repair->batch[i] = (struct pg_array){.type = type};
    }
    if (repair->error.class == ERROR_NONE)
        pg_session_run(repair->archive->session, request, &repair->error);
    pg_request_free(request);
    repair->verification->moved(repair->verification->data, repair->report->records, 0);
}

static struct slice header_of(const void *message, const char *name)
{
    return kafka_message_header(message, name);
}

static bool is_text(struct slice bytes)
{
    return !bytes.size ||
           (text_utf8_prefix(bytes) == bytes.size && !memchr(bytes.data, 0, bytes.size));
}

/* False for a record that is not an event of this capture. */
static bool read_event(struct repair *repair, const rd_kafka_message_t *message,
                       struct entity_event *event)
{
    if (!repair->entity_type) {
        struct slice id = kafka_message_header(message, "id");
        buffer_add(&event->id, id.data, id.size);
        event->state = slice_of("{}");
        return id.data;
    }
    struct published record = {{message->payload, message->len}, header_of, message};
    struct slice encoding = kafka_message_header(message, "content-encoding");
    if (encoding.data) {
        repair->expanded.size = 0;
        if (!codec_expand(encoding, record.value, 2 * encoder_max_row(&repair->encoder),
                          &repair->expanded))
            return false;
        record.value = buffer_slice(&repair->expanded);
    }
    return record.value.data && repair->encoder.format->read(&record, event) &&
           slice_is(event->type, repair->entity_type);
}

static void add_record(const rd_kafka_message_t *message, void *data)
{
    static const struct slice NOTHING = {"", 0};
    struct repair *repair = data;
    struct entity_event event = {0};
    if (read_event(repair, message, &event) && is_text(buffer_slice(&event.id)) &&
        is_text(event.state) && is_text(event.state_text)) {
        const char *sequence = kafka_message_header(message, "sequence").data;
        struct pg_array *batch = repair->batch;
        pg_array_add(&batch[IDS], event.id.size ? buffer_slice(&event.id) : NOTHING);
        pg_array_add_integer(&batch[ORIGINS], repair->first_origin + message->partition);
        pg_array_add_integer(&batch[OFFSETS], message->offset);
        pg_array_add_integer(&batch[SEQUENCES], sequence ? strtoll(sequence, NULL, 10) : 0);
        pg_array_add(&batch[STATES], event.is_deleted ? NOTHING : event.state);
        pg_array_add(&batch[STATE_TEXTS], event.state_text.data ? event.state_text : NOTHING);
        repair->report->records++;
        if (batch[IDS].count >= BATCH_RECORDS || batch[STATES].items.size >= BATCH_BYTES)
            send_batch(repair);
    }
    buffer_free(&event.id);
}

/* A topic that does not exist has no records. */
static bool read_topic(struct repair *repair, const char *name, struct error *error)
{
    if (!record_topic_is_legal(slice_of(name)))
        return true;
    struct kafka_description topic = {.name = memory_text(name)};
    kafka_probe_topic(repair->verification->probe, &topic);
    if (topic.error.class != ERROR_NONE && !topic.missing)
        *error = topic.error;
    bool fine = topic.missing ||
                (topic.error.class == ERROR_NONE &&
                 kafka_probe_read(repair->verification->probe, &topic, add_record, repair, error));
    send_batch(repair);
    repair->first_origin += topic.partitions;
    free(topic.name);
    if (fine && repair->error.class != ERROR_NONE)
        *error = repair->error;
    return fine && repair->error.class == ERROR_NONE;
}

static bool read_topics(struct repair *repair, struct error *error)
{
    char *names = names_in_records(repair, error);
    PGresult *topics =
        names ? pg_session_query(repair->archive->session, error,
                                 "SELECT entity_type, unnest(topics) AS topic FROM "
                                 "pgcrier.repair_begin($1::text::regclass, $2::jsonb, $3::bool)",
                                 PG_PARAMETERS(repair->archive->outbox->queue.sql, names,
                                               repair->encoder.format->has_state_text ? "t" : "f"))
              : NULL;
    bool fine = topics != NULL;
    for (int row = 0; fine && row < PQntuples(topics); row++) {
        repair->entity_type = pg_text(topics, row, "entity_type");
        fine = read_topic(repair, pg_text(topics, row, "topic"), error);
    }
    repair->entity_type = NULL;
    PQclear(topics);
    free(names);
    return fine;
}

static bool count(struct repair *repair, const char *sql, uint64_t *answer, struct error *error)
{
    PGresult *result = pg_session_query(repair->archive->session, error, sql, 0, NULL);
    if (!result)
        return false;
    *answer = (uint64_t)pg_integer(result, 0, "count");
    PQclear(result);
    return true;
}

static bool emit_differences(struct repair *repair, uint64_t total, struct error *error)
{
    struct chunks chunks = {.session = repair->archive->session,
                            .log = repair->verification->probe->log,
                            .table = repair->archive->outbox->table.display,
                            .most = CHUNK_ROWS};
    for (uint64_t handled = 0; handled < total;) {
        PGresult *chunk = chunks_run(&chunks, "SELECT * FROM pgcrier.repair_emit($1)", NULL, error);
        if (!chunk)
            return false;
        for (size_t change = 0; change < COUNT_OF(repair->report->emitted); change++)
            if (slice_is(slice_of(pg_text(chunk, 0, "change")), CHANGE_NAMES[change]))
                repair->report->emitted[change] += (uint64_t)pg_integer(chunk, 0, "emitted");
        handled = pg_bool(chunk, 0, "finished")
                      ? total
                      : handled + (uint64_t)pg_integer(chunk, 0, "handled");
        PQclear(chunk);
        repair->verification->moved(repair->verification->data, handled, total);
    }
    return true;
}

bool repair_capture(const struct verification *verification, const struct archive *archive,
                    struct repair_report *report, struct error *error)
{
    *report = (struct repair_report){0};
    struct repair repair = {
        .verification = verification,
        .archive = archive,
        .report = report,
        .batch = {{PG_TEXT}, {PG_INT8}, {PG_INT8}, {PG_INT8}, {PG_TEXT}, {PG_TEXT}}};
    encoder_init(&repair.encoder, archive->outbox, &archive->mapping,
                 kafka_settings_max_record(verification->probe->settings));
    uint64_t differing = 0;
    bool fine = read_topics(&repair, error) &&
                count(&repair, "SELECT pgcrier.repair_compare() AS count", &differing, error) &&
                emit_differences(&repair, differing, error) &&
                count(&repair, "SELECT pgcrier.repair_end() AS count", &report->gaps, error);
    buffer_free(&repair.expanded);
    encoder_free(&repair.encoder);
    return fine;
}
