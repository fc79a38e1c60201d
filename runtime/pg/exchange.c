#include "runtime/pg/exchange.h"

#include "runtime/pg/result.h"
#include "runtime/sql.h"
#include "runtime/timer.h"

#define LOCK_TIMEOUT_MS 2000

struct pg_step {
    PGresult **result;
    struct pg_prepared *prepared;
};

/* The server gives up a little before the client does, which keeps the connection. */
static int64_t server_timeout(uint64_t timeout_ms)
{
    return (int64_t)(timeout_ms - timeout_ms / 10);
}

void pg_exchange_add_pin(const struct pg_exchange *exchange, struct pg_request *request,
                         uint64_t timeout_ms, bool local)
{
    int64_t usual_lock_wait = timeout_ms ? LOCK_TIMEOUT_MS : 0;
    pg_request_add(request, sql_pin, PG_PLAIN);
    pg_bind_bool(request, local);
    pg_bind_integer(request, server_timeout(timeout_ms));
    pg_bind_integer(request,
                    exchange->lock_wait_ms ? (int64_t)exchange->lock_wait_ms : usual_lock_wait);
}

static void expect(struct pg_exchange *exchange, struct pg_step step)
{
    *APPEND(exchange->steps, exchange->step_count) = step;
}

static bool being_prepared(const struct pg_exchange *exchange, const struct pg_prepared *prepared)
{
    for (size_t i = 0; i < exchange->step_count; i++)
        if (exchange->steps[i].prepared == prepared)
            return true;
    return false;
}

static bool send_statement(struct pg_exchange *exchange, const struct pg_statement *statement,
                           PGresult **result)
{
    PGconn *connection = exchange->connection;
    const char *const *values = (const char *const *)statement->values;
    int binary = (statement->flags & PG_BINARY) != 0;
    struct pg_prepared *prepared = NULL;
    if (statement->flags & PG_PREPARED && exchange->session == PG_SESSION_OWN)
        prepared = pg_prepared_use(&exchange->prepared, statement->sql, timer_now());
    if (prepared && !prepared->exists && !being_prepared(exchange, prepared)) {
        expect(exchange, (struct pg_step){.prepared = prepared});
        if (!PQsendPrepare(connection, prepared->name, statement->sql, 0, NULL))
            return false;
    }
    expect(exchange, (struct pg_step){.result = result});
    if (prepared)
        return PQsendQueryPrepared(connection, prepared->name, statement->parameter_count, values,
                                   statement->sizes, statement->formats, binary);
    return PQsendQueryParams(connection, statement->sql, statement->parameter_count, NULL, values,
                             statement->sizes, statement->formats, binary);
}

static bool send_text(struct pg_exchange *exchange, const char *sql)
{
    expect(exchange, (struct pg_step){0});
    return PQsendQueryParams(exchange->connection, sql, 0, NULL, NULL, NULL, NULL, 0);
}

static bool send_forgetting(struct pg_exchange *exchange)
{
    bool is_due = (exchange->forgets && exchange->prepared.statements) ||
                  pg_prepared_is_stale(&exchange->prepared, timer_now());
    exchange->forgets = false;
    if (is_due)
        pg_prepared_clear(&exchange->prepared);
    return !is_due || send_text(exchange, "DEALLOCATE ALL");
}

static bool send_opening(struct pg_exchange *exchange, bool wrapped)
{
    uint64_t timeout_ms = exchange->request->timeout_ms;
    if (!wrapped && !timeout_ms)
        return true;
    if (wrapped && !send_text(exchange, "BEGIN ISOLATION LEVEL READ COMMITTED"))
        return false;
    struct pg_request *pin = pg_request_new(NULL, NULL);
    pg_exchange_add_pin(exchange, pin, timeout_ms ? timeout_ms : exchange->timeout_ms, true);
    bool sent = send_statement(exchange, pin->statements, NULL);
    pg_request_free(pin);
    return sent;
}

static bool send_limit(struct pg_exchange *exchange, const char *setting, uint64_t ms)
{
    if (!ms)
        return true;
    struct pg_request *limit = pg_request_new(NULL, NULL);
    pg_request_add(limit, "SELECT pg_catalog.set_config($1, $2, true)", PG_PREPARED);
    pg_bind_text(limit, setting);
    pg_bind_integer(limit, (int64_t)ms);
    bool sent = send_statement(exchange, limit->statements, NULL);
    pg_request_free(limit);
    return sent;
}

bool pg_exchange_send(struct pg_exchange *exchange, struct pg_request *request)
{
    exchange->request = request;
    exchange->step = exchange->step_count = 0;
    bool wrapped = exchange->session == PG_SESSION_POOLED && !request->bare;
    bool sent = send_forgetting(exchange) && send_opening(exchange, wrapped) &&
                send_limit(exchange, "lock_timeout", request->lock_wait_ms) &&
                send_limit(exchange, "statement_timeout", request->statement_ms);
    for (struct pg_request *part = request; part; part = part->companion)
        for (size_t i = 0; sent && i < part->count; i++)
            sent = send_statement(exchange, &part->statements[i], &part->statements[i].result);
    if (sent && wrapped)
        sent = send_text(exchange, "COMMIT");
    return sent && PQpipelineSync(exchange->connection);
}

/* A commit that fails gives an error of its own, after the last step. */
static void take_result(struct pg_exchange *exchange, PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);
    struct error *error = &exchange->request->error;
    if (status == PGRES_FATAL_ERROR && error->class == ERROR_NONE)
        pg_error_from_result(error, result);
    if ((status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) &&
        exchange->step < exchange->step_count) {
        struct pg_step *step = &exchange->steps[exchange->step];
        if (step->prepared)
            step->prepared->exists = true;
        if (step->result) {
            *step->result = result;
            return;
        }
    }
    PQclear(result);
}

bool pg_exchange_receive(struct pg_exchange *exchange)
{
    PGconn *connection = exchange->connection;
    while (PQstatus(connection) == CONNECTION_OK && !PQisBusy(connection)) {
        PGresult *result = PQgetResult(connection);
        if (!result) {
            exchange->step++;
        } else if (PQresultStatus(result) != PGRES_PIPELINE_SYNC) {
            take_result(exchange, result);
        } else {
            PQclear(result);
            if (PQtransactionStatus(connection) != PQTRANS_INERROR)
                return true;
            /* An error inside BEGIN outlasts the sync. */
            exchange->step = exchange->step_count = 0;
            send_text(exchange, "ROLLBACK");
            PQpipelineSync(connection);
        }
    }
    return false;
}

void pg_exchange_free(struct pg_exchange *exchange)
{
    pg_prepared_clear(&exchange->prepared);
    free(exchange->steps);
    PQfinish(exchange->connection);
    *exchange = (struct pg_exchange){0};
}
