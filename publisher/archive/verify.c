#include "publisher/archive/verify.h"

#include "runtime/pg/result.h"
#include "runtime/text.h"
#include "schema/sql.h"

#include <time.h>
#include <uthash.h>

/* For each of two sorts. Up to about 100,000 events need no file. */
#define SORT_MEMORY (8 << 20)

enum { ID, EVENT_ID, TOPIC, KEY, TIME, TOMBSTONE };

struct known_topic {
    struct kafka_description description;
    UT_hash_handle hh;
};

struct reading {
    const struct verification *verification;
    struct audit audit;
    struct known_topic *topics;
    const struct kafka_description *current;
    uint64_t rows;
    int64_t last_id;
};

static struct audit_entry entry_of(const struct kafka_description *topic, struct slice event_id,
                                   struct slice key, int64_t sequence)
{
    uint64_t seed = text_hash(0, slice_of(topic->name));
    return (struct audit_entry){.event = text_hash(seed, event_id),
                                .lane = key.data ? text_hash(seed, key) : 0,
                                .sequence = sequence,
                                .offset = -1,
                                .compacted = topic->compacted};
}

/* NULL if the brokers do not answer. A topic that does not exist has no partitions. */
static const struct kafka_description *know(struct reading *reading, const char *name,
                                            struct error *error)
{
    struct known_topic *topic;
    HASH_FIND_STR(reading->topics, name, topic);
    if (!topic) {
        topic = memory_zeroed(1, sizeof *topic);
        topic->description.name = memory_text(name);
        HASH_ADD_KEYPTR(hh, reading->topics, topic->description.name, strlen(name), topic);
        kafka_probe_topic(reading->verification->probe, &topic->description);
    }
    if (!topic->description.error.class || topic->description.missing)
        return &topic->description;
    *error = topic->description.error;
    return NULL;
}

static bool add_rows(struct reading *reading, const PGresult *rows, struct error *error)
{
    struct buffer event_id = {0};
    const struct kafka_description *topic = NULL;
    int64_t now_ms = time(NULL) * INT64_C(1000);
    for (int row = 0;
         row < PQntuples(rows) && (topic = know(reading, PQgetvalue(rows, row, TOPIC), error));
         row++) {
        event_id.size = 0;
        text_add_uuid(&event_id, PQgetvalue(rows, row, EVENT_ID));
        struct audit_entry entry =
            entry_of(topic, buffer_slice(&event_id), pg_value(rows, row, KEY),
                     pg_decode_integer(pg_value(rows, row, ID)));
        bool tombstone = *PQgetvalue(rows, row, TOMBSTONE) && topic->compacted;
        int64_t lifetime = tombstone ? topic->tombstone_ms : topic->retention_ms;
        entry.may_be_gone = lifetime > 0 && !PQgetisnull(rows, row, TIME) &&
                            pg_decode_time(pg_value(rows, row, TIME)) / 1000 < now_ms - lifetime;
        audit_add(&reading->audit, entry);
        reading->last_id = entry.sequence;
    }
    buffer_free(&event_id);
    return topic || PQntuples(rows) == 0;
}

static bool read_table(struct reading *reading, const struct archive *archive, struct error *error)
{
    struct range rest = {INT64_MIN, INT64_MAX};
    for (bool more = true; more;) {
        struct pg_request *request = pg_request_new(NULL, NULL);
        archive_add(archive, request, sql_outbox_delivered, &(struct ranges){&rest, 1},
                    PG_PREPARED | PG_BINARY);
        uint64_t before = reading->audit.count;
        bool fine = pg_session_run(archive->session, request, error) &&
                    add_rows(reading, pg_result(request, 0), error) &&
                    sorter_check(reading->audit.entries, error);
        pg_request_free(request);
        if (!fine)
            return false;
        more = reading->audit.count > before && reading->last_id < INT64_MAX;
        rest.first = more ? reading->last_id + 1 : rest.first;
        reading->verification->moved(reading->verification->data, reading->audit.count, 0);
    }
    reading->rows = reading->audit.count;
    return true;
}

static void add_record(const rd_kafka_message_t *message, void *data)
{
    struct reading *reading = data;
    struct slice event_id = kafka_message_header(message, "event_id");
    struct slice sequence = kafka_message_header(message, "sequence");
    if (!event_id.data || !sequence.data)
        return;
    struct audit_entry entry =
        entry_of(reading->current, event_id, (struct slice){message->key, message->key_len},
                 strtoll(sequence.data, NULL, 10));
    entry.offset = message->offset;
    entry.partition = message->partition;
    entry.follows = !message->payload && kafka_message_header(message, "entity_id").data;
    audit_add(&reading->audit, entry);
    if (reading->audit.count % 1024 == 0)
        reading->verification->moved(reading->verification->data, reading->audit.count,
                                     2 * reading->rows);
}

/* The table comes first: all that it calls delivered is in the topics by then. */
bool verify_outbox(const struct verification *verification, const struct archive *archive,
                   struct audit_report *report, struct error *error)
{
    struct reading reading = {.verification = verification, .audit = audit_new(SORT_MEMORY)};
    const struct outbox_settings *outbox = archive->outbox;
    bool fine =
        read_table(&reading, archive, error) &&
        (!record_topic_is_legal(slice_of(outbox->topic)) || know(&reading, outbox->topic, error));
    struct known_topic *topic = reading.topics;
    HASH_CLEAR(hh, reading.topics);
    for (struct known_topic *next; topic; topic = next) {
        next = topic->hh.next;
        reading.current = &topic->description;
        fine = fine && kafka_probe_read(verification->probe, &topic->description, add_record,
                                        &reading, error);
        free(topic->description.name);
        free(topic);
    }
    fine = fine && audit_conclude(&reading.audit, outbox->after_publish == AFTER_PUBLISH_DELETE,
                                  report, error);
    audit_free(&reading.audit);
    return fine;
}
