#include "support/writers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#define MAX_THREADS 64
/* Whatever the test does, the load ends by itself. */
#define LONGEST_RUN_MS (4 * 3600 * UINT64_C(1000))

struct writer {
    pthread_t thread;
    struct writers *all;
    uint64_t seed;
    struct written written;
};

struct writers {
    struct writing writing;
    struct writer each[MAX_THREADS];
    atomic_bool stopping;
    atomic_bool held;
    atomic_uint_fast64_t commits;
};

static void compose(struct writer *writer, struct buffer *sql)
{
    const struct writing *writing = &writer->all->writing;
    int64_t n = (int64_t)draw(&writer->seed, writing->keys ? writing->keys : 1);
    int64_t rows = 1 + (int64_t)draw(&writer->seed, writing->most_rows ? writing->most_rows : 1);
    uint64_t mood = writing->erratic ? draw(&writer->seed, 100) : 100;
    sql->size = 0;
    buffer_add_text(sql, "BEGIN; ");
    for (const char *at = writing->sql; *at; at++) {
        bool key = at[0] == ':' && at[1] == 'n';
        if (key || strncmp(at, ":rows", 5) == 0) {
            buffer_add_integer(sql, key ? n : rows);
            at += key ? 1 : 4;
        } else {
            buffer_add_char(sql, *at);
        }
    }
    if (mood < 8)
        buffer_format(sql, "; SELECT pg_sleep(%.3f)",
                      (double)draw(&writer->seed, mood ? 30 : 400) / 1000);
    buffer_add_text(sql, mood >= 6 && mood < 14 ? "; ROLLBACK" : "; COMMIT");
}

static void *write_on(void *data)
{
    struct writer *writer = data;
    struct writers *all = writer->all;
    struct written *written = &writer->written;
    PGconn *db = PQconnectdb(all->writing.url);
    struct buffer sql = {0};
    for (uint64_t end = timer_now() + LONGEST_RUN_MS; !all->stopping && timer_now() < end;) {
        if (all->held) {
            uv_sleep(20);
            continue;
        }
        compose(writer, &sql);
        uint64_t began = timer_now();
        PGresult *result = PQexec(db, buffer_text(&sql));
        if (PQresultStatus(result) == PGRES_COMMAND_OK) {
            all->commits++;
            written->longest_ms = timer_now() - began > written->longest_ms ? timer_now() - began
                                                                            : written->longest_ms;
        } else if (PQstatus(db) == CONNECTION_OK) {
            written->failures++;
            snprintf(written->error, sizeof written->error, "%s", PQerrorMessage(db));
            PQclear(PQexec(db, "ROLLBACK"));
        } else {
            written->outages++;
            uv_sleep(100);
            PQreset(db);
        }
        PQclear(result);
        if (all->writing.pause_ms)
            uv_sleep(all->writing.pause_ms);
    }
    buffer_free(&sql);
    PQfinish(db);
    return NULL;
}

struct writers *writers_start(struct writing writing)
{
    struct writers *writers = memory_zeroed(1, sizeof *writers);
    writers->writing = writing;
    writers->writing.url = text("%s?options=-cclient_min_messages%%3Derror", writing.url);
    for (int i = 0; i < writing.threads; i++) {
        writers->each[i] =
            (struct writer){.all = writers, .seed = writing.seed * MAX_THREADS + (uint64_t)i};
        pthread_create(&writers->each[i].thread, NULL, write_on, &writers->each[i]);
    }
    return writers;
}

void writers_hold(struct writers *writers, bool held)
{
    writers->held = held;
}

uint64_t writers_commits(struct writers *writers)
{
    return writers->commits;
}

struct written writers_stop(struct writers *writers)
{
    writers->stopping = true;
    struct written total = {0};
    for (struct writer *writer = writers->each; writer < writers->each + writers->writing.threads;
         writer++) {
        pthread_join(writer->thread, NULL);
        total.failures += writer->written.failures;
        total.outages += writer->written.outages;
        if (writer->written.longest_ms > total.longest_ms)
            total.longest_ms = writer->written.longest_ms;
        if (writer->written.failures)
            memcpy(total.error, writer->written.error, sizeof total.error);
    }
    total.commits = writers->commits;
    free(writers);
    return total;
}
