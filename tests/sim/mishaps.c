#include "sim/mishaps.h"

#include "sim/broker.h"
#include "sim/database.h"
#include "sim/receipts.h"

#include <inttypes.h>

static const char *const DEFECT_NAMES[] = {
    "", ", malformed", ", unreadable", ", unwelcome", ", unfinishable", ", lethal"};

static void on_writer_ends(void *data)
{
    struct event *event = data;
    struct model_table *table = &model.tables[event->table];
    struct model_row *row = &table->rows[event->id - 1];
    if (event->withdrawn)
        return;
    model_write_hastily();
    if (once_in(10)) {
        row->state = ROW_GONE;
        event->withdrawn = true;
        return;
    }
    trace("row %" PRId64 " of table %d commits (%s, key %d%s)", event->id, event->table,
          TOPIC_NAMES[event->topic], event->key, DEFECT_NAMES[event->defect]);
    row->state = ROW_PENDING;
    event->committed_at = world_now();
    if (once_in(2))
        model_write_durably();
    if (event->rings)
        notify_sidecars(event->table);
}

void write_rows(uint64_t defect_odds, bool harmless)
{
    int table = (int)draw((uint64_t)model.table_count);
    uint64_t duration = once_in(5) ? draw(400 * MS) : draw(2 * MS);
    for (uint64_t count = PICK(1, 1, 2, 5, 12); count > 0; count--) {
        int topic = table * TOPICS + (model.settings[table].topic ? 0 : (int)draw(TOPICS));
        struct model_row *row =
            world_now() < model.database_down_until ? NULL : row_insert(table, topic, (int)draw(7));
        if (!row)
            continue;
        struct event *event = event_of(row);
        event->size = PICK(100, 100, 100, 3000, 70000);
        event->rings = bell_is_armed(table);
        if (once_in(defect_odds))
            event->defect = !harmless && !model.has_lethal_row && once_in(12)
                                ? LETHAL
                                : (enum defect)draw_between(MALFORMED, UNFINISHABLE);
        model.has_lethal_row = model.has_lethal_row || event->defect == LETHAL;
        world_after(duration, NULL, on_writer_ends, event);
    }
}

static struct sidecar *some_sidecar(void)
{
    struct sidecar *owner = model.tables[draw((uint64_t)model.table_count)].owner;
    return owner && !owner->actor.dead && !once_in(4) ? owner
                                                      : model.sidecars[draw(model.sidecar_count)];
}

static void on_broker_changed(void *data)
{
    (void)data;
    broker_changed();
}

static void on_topic_back(void *data)
{
    ((struct model_topic *)data)->blocked = false;
    broker_changed();
}

static void on_resumed(void *data)
{
    struct model_table *table = data;
    model_write_durably();
    table->paused = false;
    table->revision++;
    notify_sidecars((int)(table - model.tables));
}

static void deafen_all(uint64_t duration)
{
    for (size_t i = 0; i < model.sidecar_count; i++)
        sidecar_deafen(model.sidecars[i], duration);
}

static void block_topic(int topic, uint64_t duration)
{
    trace("topic %s takes no records for %" PRIu64 " ms", TOPIC_NAMES[topic], duration / MS);
    model.topics[topic].blocked = true;
    world_after(duration, NULL, on_topic_back, &model.topics[topic]);
}

static void afflict(int table, uint64_t duration)
{
    struct affliction affliction = {
        world_now() + duration,
        once_in(4) ? -1
                   : (int)PICK(OPEN, ACQUIRE, READ, READ, CLAIM, FLUSH, SETTLE, SETTLE, draw(BEAT)),
        once_in(4) ? STORE_OK : draw_fault()};
    trace("for %" PRIu64 " ms, table %d answers %s with %s", duration / MS, table,
          affliction.operation < 0 ? "all" : OPERATION_NAMES[affliction.operation],
          affliction.fault ? FAULT_NAMES[affliction.fault] : "silence");
    model.afflictions[table] = affliction;
}

static void mute_sink(int table, uint64_t duration)
{
    trace("for %" PRIu64 " ms, connections that send for table %d fall silent", duration / MS,
          table);
    model.has_been_mute = true;
    model.sink_mute_until[table] = world_now() + duration;
}

static void harm_sidecar(uint64_t duration)
{
    struct sidecar *sidecar = some_sidecar();
    const char *name = sidecar->actor.name;
    uint64_t until = world_now() + duration;
    uint64_t harm = sidecar->actor.dead ? 7 : draw(8);
    if (harm <= 1) {
        sidecar_kill(sidecar, "it is killed");
    } else if (harm == 2) {
        sidecar_stop(sidecar);
    } else if (harm == 3) {
        trace("%s is frozen for %" PRIu64 " ms", name, duration / MS);
        sidecar->actor.frozen_until = until;
    } else if (harm == 4) {
        trace("%s is cut off from the database for %" PRIu64 " ms", name, duration / MS);
        sidecar->database_cut_until = until;
        sidecar_deafen(sidecar, duration);
    } else if (harm == 5) {
        trace("%s is cut off from the broker for %" PRIu64 " ms", name, duration / MS);
        sidecar->broker_cut_until = until;
        broker_changed();
        world_after(duration, NULL, on_broker_changed, NULL);
    } else if (harm == 6) {
        sidecar_reload(sidecar, (int)draw((uint64_t)model.table_count));
    } else {
        sidecar_start(once_in(2));
    }
}

static void crash_database(uint64_t duration)
{
    trace("the database crashes, and is down for %" PRIu64 " ms", duration / MS);
    database_crash();
    model.flushed = model.written;
    model.database_down_until = world_now() + duration;
    deafen_all(duration + MS);
}

static void on_crash_due(void *data)
{
    (void)data;
    if (model.crash_odds && world_now() >= model.database_down_until)
        crash_database(draw(50 * MS));
}

void maybe_crash_soon(void)
{
    if (once_in(model.crash_odds))
        world_after(draw(PICK(MS, 10 * MS)), NULL, on_crash_due, NULL);
}

static void harm_database(int table, uint64_t duration)
{
    uint64_t harm = draw(8);
    if (harm == 0 && model.may_crash) {
        crash_database(duration / 4);
    } else if (harm == 1) {
        trace("table %d is altered", table);
        model.shapes[table]++;
    } else if (harm == 2) {
        trace("table %d is paused for %" PRIu64 " ms", table, duration / MS);
        on_resumed(&model.tables[table]);
        model.tables[table].paused = true;
        world_after(duration, NULL, on_resumed, &model.tables[table]);
    } else if (harm >= 5 && world_now() >= model.database_down_until) {
        harm_receipts(table);
    } else {
        afflict(table, duration);
    }
}

static void harm_broker(int table, uint64_t duration)
{
    int topic = table * TOPICS + (int)draw(TOPICS);
    uint64_t harm = draw(6);
    if (harm == 0) {
        trace("the broker is down for %" PRIu64 " ms", duration / MS);
        model.broker_down_until = world_now() + duration;
        broker_changed();
        world_after(duration, NULL, on_broker_changed, NULL);
    } else if (harm == 1) {
        trace("topic %s is made anew", TOPIC_NAMES[topic]);
        broker_recreate_topic(topic);
    } else if (harm == 2) {
        trace("markers expire");
        broker_expire_markers();
    } else if (harm == 3 && once_in(3)) {
        mute_sink(table, duration);
    } else {
        block_topic(once_in(8) ? LETTER_TOPIC : topic, duration);
    }
}

void cause_any_mishap(uint64_t longest)
{
    int table = (int)draw((uint64_t)model.table_count);
    uint64_t duration = once_in(2) ? longest : draw(longest);
    uint64_t where = draw(8);
    if (where < 3)
        harm_sidecar(duration);
    else if (where < 5)
        harm_database(table, duration);
    else if (where < 7)
        harm_broker(table, duration);
    else if (world_now() >= model.database_down_until)
        mend_rows();
}

void cause_local_mishap(uint64_t longest)
{
    uint64_t where = draw(3);
    if (where == 0)
        afflict(1, longest);
    else if (where == 1)
        mute_sink(1, longest);
    else
        block_topic(TOPICS - 1, longest);
}

void end_mishaps(void)
{
    trace("the faults end");
    model.fault_odds = model.delay_odds = model.crash_odds = 0;
    model.database_down_until = model.broker_down_until = 0;
    memset(model.afflictions, 0, sizeof model.afflictions);
    memset(model.sink_mute_until, 0, sizeof model.sink_mute_until);
    for (size_t i = 0; i < model.sidecar_count; i++)
        model.sidecars[i]->database_cut_until = model.sidecars[i]->broker_cut_until = 0;
    for (size_t i = 0; i < COUNT_OF(model.topics); i++)
        model.topics[i].blocked = false;
    for (int i = 0; i < model.table_count; i++)
        if (model.tables[i].paused)
            on_resumed(&model.tables[i]);
    broker_changed();
}

static void mend_row(struct model_table *table, struct model_row *row)
{
    struct event *event = event_of(row);
    event->defect = SOUND;
    if (!row->failed || row->next_try_at != NEVER || row->delivered)
        return;
    if (once_in(3) || (!event->key && model.topics[event->topic].compacted)) {
        trace("row %" PRId64 " of table %d is discarded", event->id, event->table);
        *row = (struct model_row){ROW_GONE, row->event};
        event->withdrawn = true;
    } else {
        trace("row %" PRId64 " of table %d is retried", event->id, event->table);
        *row = (struct model_row){row->state, row->event, true, .next_try_at = world_now()};
    }
    table->revision++;
    notify_sidecars(event->table);
}

void mend_rows(void)
{
    model_write_durably();
    for (int i = 0; i < model.table_count; i++)
        for (int row = 0; row < model.tables[i].row_count; row++)
            mend_row(&model.tables[i], &model.tables[i].rows[row]);
}
