#include "sim/model.h"

#include <inttypes.h>

struct model model;

const char *const TOPIC_NAMES[] = {"a0", "a1", "a2", "b0", "b1", "b2", "dead"};

int topic_number(const char *name)
{
    return *name == 'd' ? LETTER_TOPIC : (name[0] - 'a') * TOPICS + name[1] - '0';
}

void model_write_durably(void)
{
    model.unflushed = false;
    model.flushed = model.written;
}

void model_write_hastily(void)
{
    if (model.may_crash && !model.unflushed)
        memcpy(model.durable, model.tables, sizeof model.tables);
    model.unflushed = model.may_crash;
    model.written++;
}

struct event *event_of(const struct model_row *row)
{
    return &model.events[row->event];
}

static bool share_key(const struct event *a, const struct event *b)
{
    return a->key && a->key == b->key && a->topic == b->topic;
}

bool row_is_held(const struct model_table *table, const struct model_row *row)
{
    for (const struct model_row *earlier = table->rows; earlier < row; earlier++)
        if (earlier->failed && share_key(event_of(earlier), event_of(row)))
            return true;
    return false;
}

struct model_row *row_insert(int table, int topic, int key)
{
    struct model_table *into = &model.tables[table];
    struct event event = {
        .table = table, .id = into->row_count + 1, .topic = topic, .key = key, .size = 100};
    event.key = event.id > into->unordered_through ? key : 0;
    if (into->row_count == MAX_ROWS || model.event_count == MAX_EVENTS)
        return NULL;
    for (int i = 0; i < into->row_count; i++)
        if (into->rows[i].state == ROW_UNCOMMITTED && share_key(event_of(&into->rows[i]), &event))
            return NULL;
    model_write_hastily();
    model.events[model.event_count] = event;
    into->rows[into->row_count] = (struct model_row){.event = model.event_count++};
    return &into->rows[into->row_count++];
}

void row_finish(struct model_row *row)
{
    const struct event *event = event_of(row);
    if (!event->arrived)
        fail("lost: row %" PRId64 " of table %d is finished, and has not arrived", event->id,
             event->table);
    row->state = ROW_FINISHED;
}

/* Whether a crash of the database could still take the event back. */
static bool is_durable(int number)
{
    const struct event *event = &model.events[number];
    const struct model_table *table =
        model.unflushed ? &model.durable[event->table] : &model.tables[event->table];
    return event->id <= table->row_count && table->rows[event->id - 1].event == number &&
           table->rows[event->id - 1].state != ROW_UNCOMMITTED && event->committed_at;
}

void event_is_sent(int number)
{
    const struct event *event = &model.events[number];
    if (!is_durable(number) && !event->deleted)
        fail("invented: row %" PRId64 " of table %d is not durably committed", event->id,
             event->table);
    if (!event->claimed)
        fail("row %" PRId64 " of table %d is sent without a claim", event->id, event->table);
}

void event_arrives(int number)
{
    struct event *event = &model.events[number];
    trace("row %" PRId64 " arrives on %s", event->id, TOPIC_NAMES[event->topic]);
    event_is_sent(number);
    if (event->on_topic && model.strictly_once && !event->unproved)
        fail("duplicate: row %" PRId64 " of table %d has arrived twice", event->id, event->table);
    for (const struct event *earlier = model.events; earlier < event && !event->arrived; earlier++)
        if (share_key(earlier, event) && !earlier->arrived && !earlier->withdrawn)
            fail("out of order: row %" PRId64 " of table %d has overtaken row %" PRId64, event->id,
                 event->table, earlier->id);
    event->arrived = event->on_topic = true;
}
