#include "cli/captures/initial.h"

#include "publisher/archive/chunks.h"
#include "runtime/pg/result.h"

#define CHUNK_ROWS 5000
/* The pause after a chunk of one row has not got its lock, or the database is away. */
#define BLOCKED_MS 200

struct table {
    char *capture;
    char *name;
    struct chunks chunks;
};

struct initial_snapshots {
    const struct surroundings *surroundings;
    initial_done_fn *done;
    void *data;
    struct table *tables; /* Those that are left. */
    size_t count;
    size_t next;
    bool is_working;
    bool is_outdated; /* The tables are to be listed again. */
    struct error failure;
    struct outage failing;
    struct timer *timer;
};

static void drop_table(struct initial_snapshots *snapshots, size_t index)
{
    free(snapshots->tables[index].capture);
    free(snapshots->tables[index].name);
    snapshots->tables[index] = snapshots->tables[--snapshots->count];
}

static void drop_tables(struct initial_snapshots *snapshots)
{
    for (size_t i = 0; i < snapshots->count; i++) {
        free(snapshots->tables[i].capture);
        free(snapshots->tables[i].name);
    }
    snapshots->count = 0;
    free(snapshots->tables);
    snapshots->tables = NULL;
}

static void on_listed(struct pg_request *request)
{
    struct initial_snapshots *snapshots = request->data;
    bool is_away = error_passes(&request->error) && request->error.class != ERROR_NONE;
    snapshots->is_outdated = snapshots->is_outdated || is_away;
    timer_after(snapshots->timer, is_away ? BLOCKED_MS : 0);
    snapshots->failure = request->error;
    if (request->error.class != ERROR_NONE)
        return;
    drop_tables(snapshots);
    const PGresult *tables = pg_result(request, 0);
    for (int row = 0; row < PQntuples(tables); row++)
        *APPEND(snapshots->tables, snapshots->count) =
            (struct table){.capture = memory_text(pg_text(tables, row, "capture")),
                           .name = memory_text(pg_text(tables, row, "source")),
                           .chunks = {.most = CHUNK_ROWS, .size = CHUNK_ROWS}};
}

static void list_tables(struct initial_snapshots *snapshots)
{
    const struct declared *declared = snapshots->surroundings->declared;
    const bool *admitted = snapshots->surroundings->outboxes_admitted;
    struct list outboxes = {0};
    for (size_t i = 0; i < declared->outbox_count; i++)
        if (declared->outboxes[i].entity.snapshot == SNAPSHOT_INITIAL && (!admitted || admitted[i]))
            list_add(&outboxes, declared->outboxes[i].queue.sql);
    snapshots->is_outdated = false;
    if (!outboxes.count) {
        drop_tables(snapshots);
        snapshots->failure.class = ERROR_NONE;
        timer_after(snapshots->timer, 0);
        return;
    }
    struct pg_request *request = pg_request_new(on_listed, snapshots);
    pg_request_add(request,
                   "SELECT spec ->> 'name' AS capture, source FROM unnest($1::text[]) name, "
                   "pgcrier.captures_of(to_regclass(name)) WHERE spec ? 'initial' AND NOT "
                   "snapshotted",
                   PG_PLAIN);
    pg_bind_list(request, &outboxes);
    list_free(&outboxes);
    pg_pool_send(snapshots->surroundings->pool, request);
}

static void note_failure(struct initial_snapshots *snapshots, const struct error *error)
{
    snapshots->failure = *error;
    if (error_is(error, "42501"))
        error_hint(&snapshots->failure, "pgcrier migrate --grants ROLE prints what it needs");
    error_wrap(&snapshots->failure, "cannot take the initial snapshot of %s",
               snapshots->tables[snapshots->next].name);
    drop_table(snapshots, snapshots->next);
}

static void on_chunk(struct pg_request *request)
{
    struct initial_snapshots *snapshots = request->data;
    struct table *table = &snapshots->tables[snapshots->next];
    bool ran = request->error.class == ERROR_NONE;
    const char *problem = ran ? pg_text(pg_result(request, 0), 0, "error") : NULL;
    bool rests = !ran && (table->chunks.size == 1 || request->error.class == ERROR_CONNECTION);
    timer_after(snapshots->timer, rests ? BLOCKED_MS / snapshots->count : 0);
    if (problem)
        error_set(&request->error, ERROR_FATAL, "%s", problem);
    if (problem || (!ran && !error_passes(&request->error))) {
        note_failure(snapshots, &request->error);
    } else if (ran && pg_bool(pg_result(request, 0), 0, "finished")) {
        log_write(snapshots->surroundings->log, LOG_LEVEL_DEBUG, table->name,
                  "done with its initial snapshot");
        drop_table(snapshots, snapshots->next);
    } else {
        chunks_adapt(&table->chunks, ran, pg_request_age(request) / 1000);
        snapshots->next++;
    }
}

static void finish(struct initial_snapshots *snapshots)
{
    bool failed = snapshots->failure.class != ERROR_NONE;
    snapshots->is_working = false;
    if (snapshots->done)
        snapshots->done(snapshots->data, failed ? &snapshots->failure : NULL);
    else if (failed)
        outage_begin(&snapshots->failing, &snapshots->failure);
    else
        outage_end(&snapshots->failing);
}

static void step(void *data)
{
    struct initial_snapshots *snapshots = data;
    if (snapshots->is_outdated) {
        list_tables(snapshots);
        return;
    }
    if (!snapshots->count) {
        finish(snapshots);
        return;
    }
    snapshots->next %= snapshots->count;
    const struct table *table = &snapshots->tables[snapshots->next];
    struct pg_request *request = pg_request_new(on_chunk, snapshots);
    pg_request_add(request, "SELECT * FROM pgcrier.snapshot_initial($1, $2::int8::int4)", PG_PLAIN);
    pg_bind_text(request, table->capture);
    pg_bind_integer(request, (int64_t)table->chunks.size);
    pg_pool_send(snapshots->surroundings->pool, request);
}

struct initial_snapshots *initial_snapshots_new(const struct surroundings *surroundings,
                                                initial_done_fn *done, void *data)
{
    struct initial_snapshots *snapshots = memory_zeroed(1, sizeof *snapshots);
    *snapshots =
        (struct initial_snapshots){.surroundings = surroundings,
                                   .done = done,
                                   .data = data,
                                   .failing = {.log = surroundings->log, .subject = "snapshot"},
                                   .timer = timer_new(surroundings->loop, step, snapshots)};
    return snapshots;
}

void initial_snapshots_start(struct initial_snapshots *snapshots)
{
    snapshots->is_outdated = true;
    if (!snapshots->is_working)
        timer_after(snapshots->timer, 0);
    snapshots->is_working = true;
}

void initial_snapshots_free(struct initial_snapshots *snapshots)
{
    if (!snapshots)
        return;
    timer_free(snapshots->timer);
    drop_tables(snapshots);
    free(snapshots);
}
