#include "support/postgres.h"

static struct postgres place(const char *folder)
{
    int port = port_take();
    return (struct postgres){.folder = folder,
                             .port = port,
                             .url = text("postgresql://postgres@127.0.0.1:%d/postgres", port)};
}

struct postgres postgres_make(const char *folder, const struct postgres *original)
{
    process_run(AS_NOT_ROOT, folder,
                original
                    ? text("cp -a %s %s", original->folder, folder)
                    : text("%s/initdb --no-sync -U postgres -A trust -E UTF8 --no-locale -D %s",
                           setting("TEST_PG_BIN"), folder));
    return place(folder);
}

struct postgres postgres_make_standby(const char *folder, const struct postgres *primary)
{
    process_run(AS_NOT_ROOT, folder,
                text("%s/pg_basebackup --no-sync -c fast -R -d %s -D %s", setting("TEST_PG_BIN"),
                     primary->url, folder));
    return place(folder);
}

void postgres_configure(const struct postgres *postgres, const char *lines)
{
    const char *path = text("%s/postgresql.conf", postgres->folder);
    file_write(path, text("%s\n%s\n", file_read(path), lines));
}

void postgres_start(struct postgres *postgres)
{
    postgres->process =
        process_start(AS_NOT_ROOT, postgres->folder,
                      text("%s/postgres -D %s -h 127.0.0.1 -p %d -k %s", setting("TEST_PG_BIN"),
                           postgres->folder, postgres->port, postgres->folder));
    await(PQping(postgres->url) == PQPING_OK || !process_is_running(&postgres->process));
    require(process_is_running(&postgres->process), "PostgreSQL does not start:\n%s",
            file_read(postgres->process.log));
}

void postgres_stop(struct postgres *postgres)
{
    process_end(&postgres->process, SIGINT);
}

void postgres_crash(struct postgres *postgres)
{
    process_end(&postgres->process, SIGQUIT);
}

const char *postgres_tool(const struct postgres *postgres, const char *program,
                          const char *arguments)
{
    return process_run(AS_ME, text("%s-%s", postgres->folder, program),
                       text("PGHOST=127.0.0.1 PGPORT=%d PGUSER=postgres %s/%s %s", postgres->port,
                            setting("TEST_PG_BIN"), program, arguments));
}

static void ignore_notice(void *data, const char *message)
{
    (void)data;
    (void)message;
}

PGconn *db_connect(const char *url)
{
    PGconn *db = PQconnectdb(url);
    require(PQstatus(db) == CONNECTION_OK, "%s", PQerrorMessage(db));
    PQsetNoticeProcessor(db, ignore_notice, NULL);
    return db;
}

const char *db_run(PGconn *db, const char *sql)
{
    PGresult *result = PQexec(db, sql);
    ExecStatusType status = PQresultStatus(result);
    require(status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK, "%.2000s\n%s", sql,
            PQerrorMessage(db));
    bool valued = PQntuples(result) && PQnfields(result) && !PQgetisnull(result, 0, 0);
    const char *value = valued ? keep(memory_text(PQgetvalue(result, 0, 0))) : NULL;
    PQclear(result);
    return value;
}
