#include "publisher/archive/repair.h"

#include "publisher/archive/chunks.h"
#include "publisher/encode/encoder.h"
#include "runtime/codec.h"
#include "runtime/pg/result.h"
#include "runtime/text.h"
#include "schema/captured.h"
#include "schema/template.h"

#include <fnmatch.h>

#define BATCH_RECORDS 5000
#define BATCH_BYTES (2 << 20)
#define CHUNK_ROWS 2000
#define LISTING_MS 30000

/* The arguments of pgcrier.repair_add(). */
enum { TYPES, LABELS, IDS, ORIGINS, OFFSETS, SEQUENCES, STATES, STATE_TEXTS, KEYS, ARRAY_COUNT };

struct repair {
    const struct verification *verification;
    const struct archive *archive;
    struct encoder encoder;
    const char *routed_topic; /* The one that is being read, if captured columns decide it. */
    bool has_routed_key;
    int64_t first_origin; /* Numbers the partitions of the topic that is being read. */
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
        "SELECT DISTINCT attname AS name FROM pgcrier.capture, pg_attribute WHERE outbox = "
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
    pg_request_add(request,
                   "SELECT pgcrier.repair_add($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) AS added",
                   PG_PREPARED);
    for (size_t i = 0; i < ARRAY_COUNT; i++) {
        enum pg_type type = repair->batch[i].type;
        pg_bind_array(request, &repair->batch[i]);
        repair->batch[i] = (struct pg_array){.type = type};
    }
    pg_bind_text(request, repair->routed_topic);
    if (repair->error.class == ERROR_NONE &&
        pg_session_run(repair->archive->session, request, &repair->error))
        repair->report->records += (uint64_t)pg_integer(pg_result(request, 0), 0, "added");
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

/* False for a record that is not an event in the outbox's format. */
static bool read_event(struct repair *repair, const rd_kafka_message_t *message,
                       struct entity_event *event)
{
    if (!repair->archive->outbox->entity.capture.name) {
        struct slice id = kafka_message_header(message, "id");
        buffer_add(&event->id, id.data, id.size);
        event->state = slice_of("{}");
        return id.data;
    }
    struct published record = {{message->payload, message->len}, header_of, message};
    if (outbox_is_typed(repair->archive->outbox))
        return entity_read_headers(&record, event);
    struct slice encoding = kafka_message_header(message, "content-encoding");
    if (encoding.data) {
        repair->expanded.size = 0;
        if (!codec_expand(encoding, record.value, 2 * encoder_max_row(&repair->encoder),
                          &repair->expanded))
            return false;
        record.value = buffer_slice(&repair->expanded);
    }
    return record.value.data && repair->encoder.format->read(&record, event);
}

static void add_record(const rd_kafka_message_t *message, void *data)
{
    static const struct slice NOTHING = {"", 0};
    struct repair *repair = data;
    struct entity_event event = {0};
    struct slice label = repair->archive->outbox->entity.many
                             ? kafka_message_header(message, CAPTURED_TABLE_HEADER)
                             : NOTHING;
    struct slice key = {message->key, message->key_len};
    if (read_event(repair, message, &event) && is_text(buffer_slice(&event.id)) &&
        is_text(event.type) && is_text(label) && (!repair->has_routed_key || is_text(key)) &&
        is_text(event.state) && is_text(event.state_text)) {
        const char *sequence = kafka_message_header(message, "sequence").data;
        struct pg_array *batch = repair->batch;
        pg_array_add(&batch[TYPES], event.type.data ? event.type : NOTHING);
        pg_array_add(&batch[LABELS], label.data ? label : NOTHING);
        if (repair->has_routed_key)
            pg_array_add(&batch[KEYS], key.data ? key : NOTHING);
        pg_array_add(&batch[IDS], event.id.size ? buffer_slice(&event.id) : NOTHING);
        pg_array_add_integer(&batch[ORIGINS], repair->first_origin + message->partition);
        pg_array_add_integer(&batch[OFFSETS], message->offset);
        pg_array_add_integer(&batch[SEQUENCES], sequence ? strtoll(sequence, NULL, 10) : 0);
        pg_array_add(&batch[STATES], event.is_deleted ? NOTHING : event.state);
        pg_array_add(&batch[STATE_TEXTS], event.state_text.data ? event.state_text : NOTHING);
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
    repair->routed_topic = captured_in_template(repair->archive->outbox->topic) ? name : NULL;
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

/* Where captured columns decide the topic, a row may have left events in any that fits the
 * template. */
static bool list_fitting_topics(const struct repair *repair, struct list *topics,
                                struct error *error)
{
    const struct outbox_settings *outbox = repair->archive->outbox;
    const struct rd_kafka_metadata *cluster;
    rd_kafka_resp_err_t failure =
        rd_kafka_metadata(repair->verification->probe->handle, 1, NULL, &cluster, LISTING_MS);
    if (failure)
        return error_set(error, ERROR_CONNECTION, "cannot list the topics: %s",
                         rd_kafka_err2str(failure));
    struct template template;
    struct buffer glob = {0};
    bool valid = template_parse(&template, outbox->topic, error);
    for (size_t i = 0; i < template.count; i++)
        buffer_add_text(&glob, template.parts[i].is_column ? "*" : template.parts[i].text);
    for (int i = 0; i < cluster->topic_cnt; i++) {
        const char *name = cluster->topics[i].topic;
        if (fnmatch(buffer_text(&glob), name, 0) == 0 && strncmp(name, "__", 2) != 0 &&
            (!outbox->dead_letter_topic || strcmp(name, outbox->dead_letter_topic) != 0))
            list_add(topics, name);
    }
    buffer_free(&glob);
    template_free(&template);
    rd_kafka_metadata_destroy(cluster);
    return valid;
}

static bool read_topics(struct repair *repair, struct error *error)
{
    const struct outbox_settings *outbox = repair->archive->outbox;
    bool is_typed = outbox_is_typed(outbox);
    char *names = is_typed ? memory_text("{}") : names_in_records(repair, error);
    PGresult *known =
        names ? pg_session_query(repair->archive->session, error,
                                 "SELECT pgcrier.repair_begin($1::text::regclass, $2::jsonb, "
                                 "$3::bool, $4::bool) AS topic",
                                 PG_PARAMETERS(outbox->queue.sql, names,
                                               repair->encoder.format->has_state_text ? "t" : "f",
                                               is_typed ? "t" : "f"))
              : NULL;
    struct list topics = {0};
    bool fine = known != NULL;
    if (fine && captured_in_template(outbox->topic))
        fine = list_fitting_topics(repair, &topics, error);
    else
        for (int row = 0; row < PQntuples(known); row++)
            list_add(&topics, pg_text(known, row, "topic"));
    for (size_t i = 0; fine && i < topics.count; i++)
        fine = read_topic(repair, topics.items[i], error);
    list_free(&topics);
    PQclear(known);
    free(names);
    return fine;
}

/* Adds what a function of the capture returns to `sum`. */
static bool count(struct repair *repair, const char *sql, const char *capture, uint64_t *sum,
                  struct error *error)
{
    PGresult *result =
        pg_session_query(repair->archive->session, error, sql, PG_PARAMETERS(capture));
    if (!result)
        return false;
    *sum += (uint64_t)pg_integer(result, 0, "count");
    PQclear(result);
    return true;
}

static bool emit_differences(struct repair *repair, const char *capture, uint64_t total,
                             struct error *error)
{
    struct chunks chunks = {.session = repair->archive->session,
                            .log = repair->verification->probe->log,
                            .table = repair->archive->outbox->table.display,
                            .most = CHUNK_ROWS};
    uint64_t *emitted = repair->report->emitted;
    for (uint64_t handled = 0; handled < total;) {
        PGresult *chunk =
            chunks_run(&chunks, "SELECT * FROM pgcrier.repair_emit($2, $1)", capture, error);
        if (!chunk)
            return false;
        for (size_t change = 0; change < COUNT_OF(repair->report->emitted); change++)
            if (slice_is(slice_of(pg_text(chunk, 0, "change")), CHANGE_NAMES[change]))
                emitted[change] += (uint64_t)pg_integer(chunk, 0, "emitted");
        emitted[CHANGE_CREATED] += (uint64_t)pg_integer(chunk, 0, "recreated");
        handled = pg_bool(chunk, 0, "finished")
                      ? total
                      : handled + (uint64_t)pg_integer(chunk, 0, "handled");
        PQclear(chunk);
        if (!repair->archive->outbox->entity.many)
            repair->verification->moved(repair->verification->data, handled, total);
    }
    return true;
}

static bool repair_table(struct repair *repair, const char *capture, struct error *error)
{
    uint64_t differing = 0;
    return count(repair, "SELECT pgcrier.repair_compare($1) AS count", capture, &differing,
                 error) &&
           emit_differences(repair, capture, differing, error) &&
           count(repair, "SELECT pgcrier.repair_end($1) AS count", capture, &repair->report->gaps,
                 error);
}

/* A table that fails does not keep the others from their turn. The last failure is returned. */
static bool repair_tables(struct repair *repair, struct error *error)
{
    const struct verification *verification = repair->verification;
    PGresult *tables = pg_session_query(repair->archive->session, error,
                                        "SELECT capture FROM pg_temp.repair ORDER BY job", 0, NULL);
    bool fine = tables != NULL;
    for (int row = 0; row < PQntuples(tables) && (fine || error->class != ERROR_CONNECTION);
         row++) {
        struct error failure;
        if (!repair_table(repair, pg_text(tables, row, "capture"), &failure)) {
            if (!fine)
                log_error(verification->probe->log, repair->archive->outbox->table.display, error);
            *error = failure;
            fine = false;
        }
        verification->moved(verification->data, (uint64_t)row + 1, (uint64_t)PQntuples(tables));
    }
    PQclear(tables);
    return fine;
}

bool repair_capture(const struct verification *verification, const struct archive *archive,
                    struct repair_report *report, struct error *error)
{
    *report = (struct repair_report){0};
    struct repair repair = {.verification = verification,
                            .archive = archive,
                            .has_routed_key = captured_in_template(archive->outbox->key),
                            .report = report};
    for (size_t i = 0; i < ARRAY_COUNT; i++)
        repair.batch[i].type = i >= ORIGINS && i <= SEQUENCES ? PG_INT8 : PG_TEXT;
    encoder_init(&repair.encoder, archive->outbox, &archive->mapping,
                 kafka_settings_max_record(verification->probe->settings));
    bool fine = read_topics(&repair, error) && repair_tables(&repair, error);
    buffer_free(&repair.expanded);
    encoder_free(&repair.encoder);
    return fine;
}
