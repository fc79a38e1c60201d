#include "sim/database.h"

#include "sim/calls.h"

static void drop(struct store *store, struct store_rows *rows)
{
    (void)store;
    free(rows->values);
    rows->values = NULL;
}

void sim_store_init(struct sim_store *store, struct sidecar *sidecar, int table)
{
    static const struct store_type TYPE = {
        sim_open,  sim_acquire, sim_release,   sim_locate, sim_read,   sim_find,   sim_claim,
        sim_flush, sim_vouch,   sim_encode,    drop,       sim_settle, sim_review, sim_tend,
        sim_purge, sim_letters, sim_announced, sim_fire,   sim_backlog};
    *store = (struct sim_store){{&TYPE}, sidecar, table};
}

static bool is_away(struct roster *roster)
{
    return database_is_away_for(sidecar_with(roster));
}

void sim_roster_init(struct sidecar *sidecar)
{
    sidecar->roster = (struct roster){sim_beat, sim_leave, is_away};
}

void database_crash(void)
{
    if (model.unflushed)
        memcpy(model.tables, model.durable, sizeof model.tables);
    model.unflushed = false;
    for (int i = 0; i < model.table_count; i++) {
        struct model_table *table = &model.tables[i];
        table->incarnation = 0;
        for (int row = 0; row < table->row_count; row++)
            if (table->rows[row].state == ROW_UNCOMMITTED)
                table->rows[row].state = ROW_GONE;
    }
    for (int i = 0; i < model.event_count; i++) {
        struct event *event = &model.events[i];
        const struct model_table *table = &model.tables[event->table];
        event->withdrawn = event->id > table->row_count || table->rows[event->id - 1].event != i ||
                           table->rows[event->id - 1].state == ROW_GONE;
    }
}
