#include "publisher/store/database.h"

#include "runtime/pg/result.h"

#include <utlist.h>

struct errand {
    struct database *database;
    struct store_call *call;
    database_take_fn *take;
    void *subject;
    const char *doing;
    const char *privilege; /* That it needs on `table`; NULL if that is not known. */
    const char *table;
    struct errand *prev, *next;
};

static enum store_fault classify(const struct error *error)
{
    static const struct {
        const char *sqlstate;
        enum store_fault fault;
    } KNOWN[] = {
        {"CR001", STORE_FENCED},     /* pgcrier.fence() */
        {"CR002", STORE_UNMIGRATED}, /* the table is not registered */
        {"CR006", STORE_BARRED},     /* pgcrier.acquire() */
        {"3F000", STORE_UNMIGRATED}, /* no such schema */
        {"42501", STORE_DENIED},     /* insufficient privilege */
        {"42703", STORE_CHANGED},    /* no such column */
        {"0A000", STORE_CHANGED},    /* a prepared statement's result has changed its type */
        {"57014", STORE_SLOW},       /* statement timeout */
    };
    static const enum store_fault BY_CLASS[] = {
        [ERROR_NONE] = STORE_OK,         [ERROR_CONNECTION] = STORE_AWAY,
        [ERROR_TRANSIENT] = STORE_BUSY,  [ERROR_ROW] = STORE_BAD_ROW,
        [ERROR_SETTINGS] = STORE_BROKEN, [ERROR_FATAL] = STORE_BROKEN};
    for (size_t i = 0; i < COUNT_OF(KNOWN) && error->class > ERROR_CONNECTION; i++)
        if (error_is(error, KNOWN[i].sqlstate))
            return KNOWN[i].fault;
    return BY_CLASS[error->class];
}

static void hint_at_grant(const struct errand *errand, struct error *error)
{
    const char *general = "pgcrier migrate --grants ROLE prints all that its role needs";
    if (errand->privilege)
        error_hint(error, "GRANT %s ON %s to pgcrier's role; %s", errand->privilege, errand->table,
                   general);
    else
        error_hint(error, "%s", general);
}

static void on_answered(struct pg_request *request)
{
    struct errand errand = *(struct errand *)request->data;
    DL_DELETE(errand.database->errands, (struct errand *)request->data);
    free(request->data);
    struct store_call *call = errand.call;
    call->took_us = pg_request_age(request);
    if (request->error.class == ERROR_NONE && errand.take)
        errand.take(errand.subject, call, request);
    call->fault = classify(&request->error);
    call->error = &request->error;
    if (call->fault == STORE_DENIED && !*request->error.hint)
        hint_at_grant(&errand, &request->error);
    if (call->fault && errand.doing)
        error_wrap(&request->error, "%s", errand.doing);
    call->done(call);
}

struct pg_request *database_request(struct database *database, struct store_call *call,
                                    database_take_fn *take, void *subject, const char *doing)
{
    struct errand *errand = memory_zeroed(1, sizeof *errand);
    *errand = (struct errand){database, call, take, subject, doing};
    DL_APPEND(database->errands, errand);
    struct pg_request *request = pg_request_new(on_answered, errand);
    request->sociable = call->idle;
    return request;
}

void database_name_grant(struct pg_request *request, const char *privilege, const char *table)
{
    struct errand *errand = request->data;
    errand->privilege = privilege;
    errand->table = table;
}

void database_add_haste(struct pg_request *request)
{
    pg_request_add(request, "SELECT set_config('synchronous_commit', 'off', true)", PG_PREPARED);
}

void database_send(struct database *database, struct pg_request *request)
{
    pg_pool_send(database->surroundings->pool, request);
}

uint64_t database_delay(const PGresult *result, const char *column)
{
    int64_t delay = pg_integer(result, 0, column);
    return !pg_text(result, 0, column) ? UINT64_MAX : delay > 0 ? (uint64_t)delay : 0;
}

bool database_is_watched(const struct database *database)
{
    return pg_pool_is_direct(database->surroundings->pool) ||
           database->has_own_session(database->data);
}

static void take_verdicts(void *subject, struct store_call *call, struct pg_request *request)
{
    struct roster_beat *beat = (struct roster_beat *)call;
    const PGresult *result = pg_result(request, 0);
    (void)subject;
    for (int row = 0; row < PQntuples(result); row++) {
        struct roster_entry *entry = &beat->entries[pg_integer(result, row, "ordinal") - 1];
        entry->epoch = pg_integer(result, row, "epoch");
        entry->vacant = pg_bool(result, row, "vacant");
        entry->surplus = pg_bool(result, row, "surplus");
    }
}

static void beat(struct roster *roster, struct roster_beat *beat)
{
    struct database *database = (struct database *)roster;
    const struct surroundings *surroundings = database->surroundings;
    struct pg_array parts[] = {{.type = PG_TEXT},
                               {.type = PG_BOOL},
                               {.type = PG_TEXT},
                               {.type = PG_TEXT},
                               {.type = PG_BOOL}};
    for (size_t i = 0; i < beat->count; i++) {
        const struct roster_entry *entry = &beat->entries[i];
        char *trouble = entry->trouble ? log_redact(surroundings->log, entry->trouble) : NULL;
        pg_array_add(&parts[0], slice_of(entry->table));
        pg_array_add(&parts[1], (struct slice){entry->fit ? "\1" : "\0", 1});
        pg_array_add(&parts[2], slice_of(entry->listens ? "notify" : "poll"));
        pg_array_add(&parts[3], slice_of(trouble));
        pg_array_add(&parts[4], (struct slice){entry->proved ? "\1" : "\0", 1});
        free(trouble);
    }
    struct pg_request *request = database_request(database, &beat->call, take_verdicts, NULL, NULL);
    request->urgent = true;
    pg_request_add(request, "SELECT * FROM pgcrier.heartbeat($1, $2, $3, $4, $5, $6, $7)",
                   PG_PREPARED);
    pg_bind_text(request, surroundings->name);
    pg_bind_bool(request, database_is_watched(database));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        pg_bind_array(request, &parts[i]);
    database_send(database, request);
}

static void leave(struct roster *roster, struct store_call *call)
{
    struct database *database = (struct database *)roster;
    struct pg_request *request = database_request(database, call, NULL, NULL, NULL);
    database_add_haste(request);
    pg_request_add(request,
                   "WITH gone AS (DELETE FROM pgcrier.sidecar WHERE name = $1) "
                   "SELECT pgcrier.notify('lease')",
                   PG_PLAIN);
    pg_bind_text(request, database->surroundings->name);
    database_send(database, request);
}

static bool is_away(struct roster *roster)
{
    return outage_is_on(pg_pool_outage(((struct database *)roster)->surroundings->pool));
}

void database_init(struct database *database, const struct surroundings *surroundings,
                   bool (*has_own_session)(void *data), void *data)
{
    *database = (struct database){{beat, leave, is_away}, surroundings, has_own_session, data};
}

void database_free(struct database *database)
{
    for (struct errand *errand = database->errands, *next; errand; errand = next) {
        next = errand->next;
        free(errand);
    }
}
