#include "scenarios/enveloping.h"

#include "runtime/text.h"

#include <math.h>

void stage_every_type(struct world *w)
{
    sql(w, file_read(SOURCE_DIR "/tests/scenarios/every_type.sql"));
    sql(w, text("SELECT setseed(1.0 / %s)", getenv("TEST_SEED") ? getenv("TEST_SEED") : "7"));
}

static struct slice kept(const void *bytes, size_t size)
{
    return (struct slice){bytes ? keep(memory_copy(bytes, size)) : NULL, size};
}

static void collect(const rd_kafka_message_t *message, void *data)
{
    struct received_list *list = data;
    struct buffer spelled = {0};
    rd_kafka_headers_t *headers = NULL;
    const char *name;
    const void *value;
    size_t size;
    rd_kafka_message_headers(message, &headers);
    for (size_t i = 0; headers && !rd_kafka_header_get_all(headers, i, &name, &value, &size); i++) {
        buffer_format(&spelled, "%s=", name);
        text_add_printable(&spelled, (struct slice){value, size});
        buffer_add_char(&spelled, ';');
    }
    *APPEND(list->items, list->count) =
        (struct received){.partition = message->partition,
                          .key = kept(message->key, message->key_len),
                          .value = kept(message->payload, message->len),
                          .headers = keep(buffer_take(&spelled)),
                          .sequence = (int64_t)message->partition << 32 | message->offset};
}

static int by_place(const void *a, const void *b)
{
    int64_t first = ((const struct received *)a)->sequence;
    int64_t second = ((const struct received *)b)->sequence;
    return (first > second) - (first < second);
}

struct received_list records_by_partition(struct world *w, const char *topic)
{
    struct received_list list = {0};
    topic_scan(w->brokers, expand(w, topic), collect, &list);
    if (list.items)
        qsort(list.items, list.count, sizeof *list.items, by_place);
    keep((char *)list.items);
    return list;
}

const char *spell(const json_t *json)
{
    return json ? keep(json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY)) : "(nothing)";
}

void add_differences(struct buffer *out, const char *path, json_t *ours, json_t *theirs)
{
    size_t before = out->size;
    const char *name;
    json_t *member;
    if (json_is_object(ours) && json_is_object(theirs))
        json_object_foreach(theirs, name, member)
            add_differences(out, text("%s.%s", path, name), json_object_get(ours, name), member);
    if (out->size == before && strcmp(spell(ours), spell(theirs)) != 0)
        buffer_format(out, "%s: %.600s instead of %.600s\n", path, spell(ours), spell(theirs));
}

static void blank(json_t *object, const char *name)
{
    require(json_object_get(object, name), "%s is missing", name);
    json_object_set_new(object, name, json_null());
}

json_t *comparable_change(json_t *event)
{
    static const char *const OF_SOURCE[] = {"version", "name", "sequence", "lsn"};
    static const char *const TIMES[] = {"ts_ms", "ts_us", "ts_ns"};
    json_t *source = json_object_get(event, "source");
    if (!source)
        return event;
    for (size_t i = 0; i < COUNT_OF(OF_SOURCE); i++)
        blank(source, OF_SOURCE[i]);
    double time = (double)json_integer_value(json_object_get(source, "ts_ms"));
    assert_true(fabs(time - (double)json_integer_value(json_object_get(event, "ts_ns")) / 1e6) <
                1e6);
    for (size_t i = 0; i < COUNT_OF(TIMES); i++) {
        blank(source, TIMES[i]);
        blank(event, TIMES[i]);
    }
    /* Debezium also marks the first and the last row of a snapshot. */
    if (strcmp(spell(json_object_get(source, "snapshot")), "\"false\"") != 0) {
        json_object_set_new(source, "snapshot", json_true());
        blank(source, "txId");
    }
    /* Java spells some floats with more digits than they need. */
    for (int i = 0; i < 2; i++) {
        json_t *single = json_object_get(json_object_get(event, i ? "after" : "before"), "single");
        if (json_is_real(single))
            json_real_set(single, (float)json_real_value(single));
    }
    return event;
}
