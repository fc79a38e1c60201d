/* A thread's connection to the database. */
#include "worker.h"

#include "runtime/pg/result.h"

#define BEGIN "BEGIN ISOLATION LEVEL READ COMMITTED"
#define MAX_PARAMETERS 5

static void ignore_notice(void *data, const char *message)
{
    (void)data;
    (void)message;
}

static bool succeeded(const struct link *link, const PGresult *result, struct error *error)
{
    if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK)
        return true;
    if (result)
        pg_error_from_result(error, result);
    else
        pg_error_from_connection(error, link->db);
    return false;
}

static bool execute(const struct link *link, const char *sql, struct error *error)
{
    PGresult *result = PQexec(link->db, sql);
    bool fine = succeeded(link, result, error);
    PQclear(result);
    return fine;
}

bool link_begin(struct link *link, struct error *error)
{
    if (PQstatus(link->db) == CONNECTION_OK && execute(link, BEGIN, error))
        return true;
    static const char *const NAMES[] = {"fallback_application_name", "target_session_attrs",
                                        "connect_timeout",           "tcp_user_timeout",
                                        "keepalives_idle",           "dbname",
                                        "client_encoding",           NULL};
    const char *const values[] = {"pgcrier_inbox", "read-write", "4",
                                  "20000",         "10",         link->worker->options.database_url,
                                  "UTF8",          NULL};
    *error = (struct error){0};
    PQfinish(link->db);
    link->db = PQconnectdbParams(NAMES, values, 1);
    if (PQstatus(link->db) != CONNECTION_OK)
        return succeeded(link, NULL, error);
    PQsetNoticeProcessor(link->db, ignore_notice, NULL);
    log_hide(link->worker->secrets, PQpass(link->db));
    return execute(link, BEGIN, error);
}

void link_roll_back(const struct link *link)
{
    if (PQtransactionStatus(link->db) == PQTRANS_INTRANS ||
        PQtransactionStatus(link->db) == PQTRANS_INERROR)
        PQclear(PQexec(link->db, "ROLLBACK"));
}

PGresult *link_finish(struct link *link, const char *sql, const char *const *more,
                      struct error *error)
{
    const char *values[MAX_PARAMETERS] = {link->worker->options.inbox};
    int count = 1;
    for (; count < MAX_PARAMETERS && more[count - 1]; count++)
        values[count] = more[count - 1];
    PGresult *result = PQexecParams(link->db, sql, count, NULL, values, NULL, NULL, 1);
    if (succeeded(link, result, error) && execute(link, "COMMIT", error))
        return result;
    PQclear(result);
    link_roll_back(link);
    return NULL;
}

PGresult *link_query(struct link *link, const char *sql, const char *const *more,
                     struct error *error)
{
    *error = (struct error){0};
    PGresult *result = link_begin(link, error) ? link_finish(link, sql, more, error) : NULL;
    if (link->failing != !result)
        worker_log(link->worker, "database: %s", result ? "recovered" : error->message);
    link->failing = !result;
    /* The next connection finds the server that takes writes. */
    if (!result && error->class == ERROR_CONNECTION) {
        PQfinish(link->db);
        link->db = NULL;
    }
    return result;
}
