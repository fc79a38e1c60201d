/* Keeps a ledger of an inbox's messages, until SIGTERM or SIGINT.
 *
 *     CREATE TABLE ledger (key text, aggregate text, payload jsonb, turn bigserial);
 *     cc inbox_worker.c $(pkg-config --cflags --libs pgcrier-inbox) -o inbox_worker
 *     ./inbox_worker postgresql://app@db/shop inbox [LEASE_MS]
 */
#include <pgcrier_inbox.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static enum pgcrier_outcome handle(PGconn *db, const struct pgcrier_message *message, void *data)
{
    (void)data;
    const char *const values[] = {message->idempotency_key, message->aggregate_id,
                                  message->payload};
    PGresult *result =
        PQexecParams(db, "INSERT INTO ledger (key, aggregate, payload) VALUES ($1, $2, $3)", 3,
                     NULL, values, NULL, NULL, 0);
    bool written = PQresultStatus(result) == PGRES_COMMAND_OK;
    if (!written)
        pgcrier_message_explain(message, PQresultErrorField(result, PG_DIAG_SQLSTATE));
    PQclear(result);
    return written ? PGCRIER_DONE : PGCRIER_RETRY;
}

static void print_line(const char *line, void *data)
{
    fprintf(data, "%s\n", line);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: inbox_worker DATABASE_URL INBOX [LEASE_MS]\n", stderr);
        return 2;
    }
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    char error[256];
    struct pgcrier_worker_options options = {
        .database_url = argv[1],
        .inbox = argv[2],
        .handler = handle,
        .logger = print_line,
        .data = stderr,
        .concurrency = 2,
        .lease_ms = argc > 3 ? (unsigned)strtoul(argv[3], NULL, 10) : 0};
    struct pgcrier_worker *worker = pgcrier_worker_start(&options, error, sizeof error);
    if (!worker) {
        print_line(error, stderr);
        return 1;
    }
    int received;
    sigwait(&signals, &received);
    return pgcrier_worker_stop(worker) ? 0 : 1;
}
