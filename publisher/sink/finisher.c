#include "publisher/sink/finisher.h"

#include "publisher/registry/subjects.h"
#include "runtime/invariant.h"

#include <endian.h>

struct finisher {
    struct sink sink;
    struct sink_type type;
    struct sink *inner;
    const struct outbox_settings *outbox;
    struct subjects *subjects; /* NULL if the encoding has no registry. */
};

/* What is sent in place of a record that needs other bytes, or a tombstone after it. The record is
 * delivered once all of it is. */
struct substitute {
    struct record_sender sender; /* It comes first, so that its records find it. */
    struct record *original;
    struct record record, tombstone;
    struct buffer value, headers;
    size_t unresolved;
    enum record_outcome outcome;
    char *reason;
};

static struct sink *inner_of(struct sink *sink)
{
    return ((struct finisher *)sink)->inner;
}

static enum topic_state topic(struct sink *sink, const char *name, const char **why)
{
    struct finisher *finisher = (struct finisher *)sink;
    enum topic_state state = finisher->inner->type->topic(finisher->inner, name, why);
    if (!finisher->subjects || !topic_state_is_ready(state))
        return state;
    enum topic_state of_schemas = subjects_topic(finisher->subjects, name, why);
    return topic_state_is_ready(of_schemas) ? state : of_schemas;
}

static enum record_forecast forecast(struct sink *sink, const struct record *record,
                                     const char **why)
{
    struct finisher *finisher = (struct finisher *)sink;
    struct sink *inner = finisher->inner;
    if (record->schemas && !subjects_ids(finisher->subjects, record->topic, record->schemas))
        return RECORD_UNDECIDED;
    return inner->type->forecast ? inner->type->forecast(inner, record, why) : RECORD_ACCEPTABLE;
}

static void release(struct substitute *substitute)
{
    if (--substitute->unresolved > 0)
        return;
    struct record *original = substitute->original;
    original->sender->resolved(original, substitute->outcome, substitute->reason);
    buffer_free(&substitute->value);
    buffer_free(&substitute->headers);
    free(substitute->reason);
    free(substitute);
}

static void on_resolved(struct record *record, enum record_outcome outcome, const char *reason)
{
    struct substitute *substitute = (struct substitute *)record->sender;
    /* A refusal says more than the return of the other record, whichever comes first. */
    if (outcome != RECORD_DELIVERED && substitute->outcome != RECORD_REFUSED) {
        substitute->outcome = outcome;
        free(substitute->reason);
        substitute->reason = memory_text(reason);
    }
    release(substitute);
}

/* Takes the headers that are only for the tombstone off the record, and returns them. */
static struct slice take_tombstone_headers(struct record *record)
{
    struct slice taken = record->headers;
    struct slice name;
    struct slice value;
    for (int i = 0; i < RECORD_TOMBSTONE_HEADERS; i++)
        record_next_header(&record->headers, &name, &value);
    record->deletes = false;
    taken.size -= record->headers.size;
    return taken;
}

/* It gets the record's headers too, but for those that describe a value. */
static void make_tombstone(struct substitute *substitute)
{
    struct slice own = take_tombstone_headers(&substitute->record);
    buffer_add(&substitute->headers, own.data, own.size);
    struct slice rest = substitute->record.headers;
    for (struct slice name, value; record_next_header(&rest, &name, &value);)
        if (!slice_is(name, "entity_id") && !slice_is(name, "timestamp") &&
            !slice_is(name, "content-encoding") && !slice_is(name, "content-type"))
            record_add_header(&substitute->headers, name, value);
    substitute->tombstone = substitute->record;
    substitute->tombstone.value = (struct slice){0};
    substitute->tombstone.headers = buffer_slice(&substitute->headers);
}

static bool wants_tombstone(struct finisher *finisher, const struct record *record)
{
    const struct outbox_settings *outbox = finisher->outbox;
    return record->key.data &&
           (outbox->tombstones == TOMBSTONES_ALWAYS || outbox->format == FORMAT_DEBEZIUM ||
            finisher->inner->type->topic(finisher->inner, record->topic, NULL) == TOPIC_COMPACTED);
}

static void send_substitute(struct finisher *finisher, struct record *record, bool relaxes)
{
    struct sink *inner = finisher->inner;
    struct substitute *substitute = memory_zeroed(1, sizeof *substitute);
    /* It counts itself too, since a record may be resolved while it is being sent. */
    *substitute = (struct substitute){{on_resolved}, record, *record, .unresolved = 2};
    substitute->record.sender = &substitute->sender;
    if (relaxes) {
        record->schemas->encoding->add_relaxed(&substitute->value, record->schemas->value,
                                               record->value);
        substitute->record.value = buffer_slice(&substitute->value);
    }
    if (record->deletes)
        make_tombstone(substitute);
    inner->type->send(inner, &substitute->record);
    if (record->deletes && substitute->outcome == RECORD_DELIVERED) {
        substitute->unresolved++;
        inner->type->send(inner, &substitute->tombstone);
    }
    release(substitute);
}

static void put_id(struct slice framed, uint32_t id)
{
    id = htobe32(id);
    memcpy((char *)framed.data + 1, &id, sizeof id);
}

static void send_record(struct sink *sink, struct record *record)
{
    struct finisher *finisher = (struct finisher *)sink;
    const struct record_schemas *schemas = record->schemas;
    bool relaxes = false;
    if (schemas) {
        const struct schema_ids *ids = subjects_ids(finisher->subjects, record->topic, schemas);
        INVARIANT(ids);
        put_id(record->value, ids->value);
        if (schemas->key)
            put_id(record->key, ids->key);
        relaxes = ids->relaxed && !schemas->relaxed;
    }
    if (record->deletes && !wants_tombstone(finisher, record))
        take_tombstone_headers(record);
    if (relaxes || record->deletes)
        send_substitute(finisher, record, relaxes);
    else
        finisher->inner->type->send(finisher->inner, record);
}

static struct sink_status status(struct sink *sink)
{
    return inner_of(sink)->type->status(inner_of(sink));
}

static void abort_records(struct sink *sink)
{
    inner_of(sink)->type->abort(inner_of(sink));
}

static void isolate(struct sink *sink, bool apart)
{
    inner_of(sink)->type->isolate(inner_of(sink), apart);
}

static enum sink_mode mode(struct sink *sink)
{
    return inner_of(sink)->type->mode(inner_of(sink));
}

static void fence(struct sink *sink, struct sink_fence *call)
{
    inner_of(sink)->type->fence(inner_of(sink), call);
}

static void search(struct sink *sink, struct sink_search *call)
{
    inner_of(sink)->type->search(inner_of(sink), call);
}

static bool begin(struct sink *sink, struct error *error)
{
    return inner_of(sink)->type->begin(inner_of(sink), error);
}

static void commit(struct sink *sink, struct sink_call *call, const struct list *topics,
                   const char *marker)
{
    inner_of(sink)->type->commit(inner_of(sink), call, topics, marker);
}

static void leave(struct sink *sink)
{
    inner_of(sink)->type->leave(inner_of(sink));
}

struct finisher *finisher_wrap(struct sink **sink, const struct outbox_settings *outbox,
                               const struct surroundings *surroundings, callback_fn *changed,
                               void *data)
{
    static const struct sink_type TYPE = {status,        topic,   forecast, send_record,
                                          abort_records, isolate, mode,     fence,
                                          search,        begin,   commit,   leave};
    _Static_assert(sizeof TYPE == 12 * sizeof TYPE.send, "every function must be passed on");
    if (!outbox_uses_registry(outbox) && !outbox_may_send_tombstones(outbox))
        return NULL;
    struct sink *inner = *sink;
    struct finisher *finisher = memory_zeroed(1, sizeof *finisher);
    *finisher = (struct finisher){{&finisher->type, inner->abilities}, TYPE, inner, outbox};
    finisher->type.isolate = inner->type->isolate ? isolate : NULL;
    finisher->type.mode = inner->type->mode ? mode : NULL;
    if (outbox_uses_registry(outbox))
        finisher->subjects =
            subjects_new(surroundings->loop, &outbox->registry, surroundings->log, changed, data);
    *sink = &finisher->sink;
    return finisher;
}

void finisher_free(struct finisher *finisher)
{
    if (finisher)
        subjects_free(finisher->subjects);
    free(finisher);
}
