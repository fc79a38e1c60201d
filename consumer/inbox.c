/* Records as rows of an inbox. Any value can be stored. */
#include "consumer/target.h"

#include "runtime/json.h"
#include "runtime/pg/quote.h"
#include "runtime/random.h"
#include "runtime/text.h"
#include "schema/sql.h"
#include "schema/template.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <uv.h>

/* An index entry has to fit in a third of a page. */
#define LONGEST_KEY 1000

/* Of a key and headers together, unless max_size is more. */
#define LARGEST_ENVELOPE (16 << 20)
/* jsonb writes exponents out in full, and the JSON parsers of workers have limits too. */
#define LARGEST_EXPONENT 1000
#define LARGEST_EXPONENT_SUM (1 << 20)
#define DEEPEST 500
/* A batch is held three times while it is written, and a larger one is no faster. */
#define BATCH_BYTES (900 << 10)

enum { ID, KEY, AGGREGATE, TYPE, CORRELATION, HEADERS, VALUE, OPAQUE, HASH, TIME, COLUMN_COUNT };

/* Text as it is; other bytes in a form that text can hold, in `scratch`. */
static struct slice as_text(struct slice bytes, struct buffer *scratch)
{
    if (!bytes.data ||
        (text_utf8_prefix(bytes) == bytes.size && !memchr(bytes.data, '\0', bytes.size)))
        return bytes;
    scratch->size = 0;
    buffer_add_text(scratch, "base64:");
    text_add_base64(scratch, bytes);
    return buffer_slice(scratch);
}

static void add_key(struct pg_array *columns, const struct target *target,
                    const struct arrival *arrival, struct buffer *scratch)
{
    const char *named = target->settings->idempotency_header;
    struct slice key = named ? arrival_header(arrival, named) : (struct slice){0};
    key = as_text(key.size ? key : arrival_header(arrival, "event_id"), scratch);
    struct buffer made = {0};
    if (key.size == 0) {
        /* A topic that is created anew uses its offsets again, which these two reveal. */
        struct anchor anchor = arrival_anchor(arrival);
        pg_array_add_integer(&columns[HASH], anchor.hash);
        pg_array_add_integer(&columns[TIME], anchor.time_ms);
        buffer_format(&made, "%s:%d:%" PRId64, arrival->topic, arrival->partition, arrival->offset);
    } else {
        pg_array_add(&columns[HASH], (struct slice){0});
        pg_array_add(&columns[TIME], (struct slice){0});
    }
    if (key.size > LONGEST_KEY) {
        buffer_add(&made, key.data, text_utf8_prefix((struct slice){key.data, LONGEST_KEY}));
        buffer_format(&made, "#%zu#%016" PRIx64, key.size, text_hash(0, key));
    }
    pg_array_add(&columns[KEY], made.size ? buffer_slice(&made) : key);
    buffer_free(&made);
}

static void add_headers(struct pg_array *column, const struct arrival *arrival, struct buffer *json,
                        struct buffer *scratch)
{
    json->size = 0;
    buffer_add_char(json, '{');
    for (struct slice rest = arrival->headers, name, value;
         arrival_next_header(&rest, &name, &value);) {
        if (arrival->expanded && slice_is(name, "content-encoding"))
            continue;
        if (json->size > 1)
            buffer_add_char(json, ',');
        text_add_json(json, as_text(name, scratch));
        buffer_add_char(json, ':');
        if (value.data)
            text_add_json(json, as_text(value, scratch));
        else
            buffer_add_text(json, "null");
    }
    buffer_add_char(json, '}');
    pg_array_add(column, buffer_slice(json));
}

static struct slice first_header(const struct arrival *arrival, const char *const *names,
                                 size_t count)
{
    struct slice value = {0};
    for (size_t i = 0; i < count && !value.data; i++)
        value = names[i] ? arrival_header(arrival, names[i]) : value;
    return value;
}

/* A UUID of version 7 whose random part counts up, since an index takes rising values fastest. */
static void add_ids(struct pg_array *ids, size_t count)
{
    uv_timeval64_t now;
    uv_gettimeofday(&now);
    uint64_t time = (uint64_t)(now.tv_sec * 1000 + now.tv_usec / 1000) << 16 | 0x7000 |
                    (uint64_t)(now.tv_usec % 1000) << 2;
    uint64_t first = UINT64_C(1) << 63 | random_bits() >> 3;
    for (size_t i = 0; i < count; i++)
        pg_array_add(ids,
                     (struct slice){(const char *)(uint64_t[]){htobe64(time), htobe64(first + i)},
                                    UUID_SIZE});
}

static bool is_unwieldy(struct slice value)
{
    struct json_extent extent = json_measure(value);
    return extent.largest_exponent > LARGEST_EXPONENT ||
           extent.exponent_sum > LARGEST_EXPONENT_SUM || extent.depth > DEEPEST;
}

static void add_record(struct pg_array *columns, const struct target *target,
                       const struct arrival *arrival, struct buffer *json, struct buffer *scratch)
{
    const char *const types[] = {target->settings->event_type_header, "event_type", "ce_type",
                                 "change_type"};
    static const char *const CORRELATIONS[] = {"correlation_id", "ce_correlationid"};
    add_key(columns, target, arrival, scratch);
    pg_array_add(&columns[AGGREGATE], as_text(arrival->key, scratch));
    pg_array_add(&columns[TYPE], as_text(first_header(arrival, types, COUNT_OF(types)), scratch));
    pg_array_add(&columns[CORRELATION],
                 as_text(first_header(arrival, CORRELATIONS, COUNT_OF(CORRELATIONS)), scratch));
    add_headers(&columns[HEADERS], arrival, json, scratch);
    pg_array_add(&columns[VALUE], arrival->value);
    char opaque = (char)(arrival->unreadable || is_unwieldy(arrival->value));
    pg_array_add(&columns[OPAQUE], (struct slice){&opaque, 1});
}

/* A capture sends a delete's tombstone after the event itself, and under the same id. */
static bool follows_its_event(const struct arrival *arrival)
{
    return !arrival->value.data && arrival_header(arrival, "entity_id").data;
}

static void add_insert(struct target *target, bool careful, bool resends,
                       struct pg_request *request)
{
    char *key = template_fill(careful ? sql_feed_inbox_key : "key", &target->sql);
    char *conflict = template_fill(
        careful || resends ? "ON CONFLICT ({source}, {idempotency_key}) DO NOTHING" : "",
        &target->sql);
    pairs_set(&target->sql, "parse",
              careful ? "pgcrier.try_jsonb(value)" : "convert_from(value, 'UTF8')::jsonb");
    pairs_set(&target->sql, "key", key);
    pairs_set(&target->sql, "conflict", conflict);
    free(conflict);
    free(key);
    target_add(target, request, sql_feed_inbox_insert);
}

static bool has_room_for_envelope(const struct target *target, const struct arrival *arrival)
{
    return arrival->envelope <= LARGEST_ENVELOPE || arrival->envelope <= target->settings->max_size;
}

static size_t write_inbox(struct target *target, struct batch batch, struct write *write,
                          struct error *error)
{
    struct pg_request *request = write->request;
    size_t count = 0;
    for (size_t bytes = 0; count < batch.count && bytes < BATCH_BYTES &&
                           has_room_for_envelope(target, batch.entries[count].arrival);
         count++)
        bytes += batch.entries[count].arrival->size;
    if (count == 0)
        return error_set(error, ERROR_ROW,
                         "its key and headers are larger than 16 MiB and max_size");
    struct pg_array columns[COLUMN_COUNT] = {
        [ID] = {PG_UUID},     [KEY] = {PG_TEXT},         [AGGREGATE] = {PG_TEXT},
        [TYPE] = {PG_TEXT},   [CORRELATION] = {PG_TEXT}, [HEADERS] = {PG_TEXT},
        [VALUE] = {PG_BYTEA}, [OPAQUE] = {PG_BOOL},      [HASH] = {PG_INT8},
        [TIME] = {PG_INT8}};
    struct buffer scratch = {0};
    struct buffer json = {0};
    add_ids(&columns[ID], count);
    bool resends = false;
    for (size_t i = 0; i < count; i++) {
        add_record(columns, target, batch.entries[i].arrival, &json, &scratch);
        resends = resends || follows_its_event(batch.entries[i].arrival);
    }
    buffer_free(&scratch);
    buffer_free(&json);
    add_insert(target, batch.careful, resends, request);
    pg_bind_text(request, target->settings->source);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        pg_bind_array(request, &columns[i]);
    return count;
}

const struct target_type TARGET_INBOX = {.write = write_inbox};
