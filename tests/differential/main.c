/* differential FIRST_SEED SEEDS [PROGRAM]
 *
 * A batch's course, and the second half of the oracle: folding the events gives the table, or else
 * a gap is reported and a repair then does. A seed is played with the rest of its batch. */
#include "differential/differential.h"

#include "support/topic.h"

#include <inttypes.h>
#include <stdio.h>

struct differential {
    const char *folder;
    const char *program;
    struct postgres postgres;
    PGconn *admin;
    struct broker broker;
    uint64_t gaps, restores, statements, refused;
};

static void connect_all(struct batch *batch)
{
    batch->db = db_connect(batch->url);
    for (size_t i = 0; i < SESSIONS; i++)
        batch->sessions[i] = (struct session){db_connect(batch->url), db_connect(batch->url)};
}

static void disconnect_all(struct batch *batch)
{
    PQfinish(batch->db);
    for (size_t i = 0; i < SESSIONS; i++) {
        PQfinish(batch->sessions[i].captured);
        PQfinish(batch->sessions[i].twin);
    }
}

/* The settings of the chosen plays; see test.settings(). */
static void write_settings(const struct differential *d, const struct batch *batch,
                           const bool *chosen, const char *topic, bool narrowly)
{
    struct buffer yaml = {0};
    buffer_format(&yaml,
                  "database_url: %s\nbrokers: %s\ntopic: %s\nmask_key_file: %s/key\noutboxes:\n",
                  batch->url, d->broker.address, topic, d->folder);
    for (size_t i = 0; i < BATCH_SEEDS; i++) {
        const struct play *play = &batch->plays[i];
        if (chosen && !chosen[i])
            continue;
        char *entry = play_ask(batch, play, "SELECT test.settings('%s', '%s', %s)", play->home,
                               topic, narrowly ? "true" : "false");
        buffer_format(&yaml, "- %s\n", entry);
        free(entry);
    }
    file_write(text("%s/pgcrier.yaml", d->folder), buffer_text(&yaml));
    buffer_free(&yaml);
}

/* With `may_refuse`, the settings may be out of date. */
static void pgcrier(const struct differential *d, const struct batch *batch, const char *command,
                    bool may_refuse)
{
    const char *stem = text("%s/pgcrier", d->folder);
    remove(text("%s.log", stem));
    remove(text("%s.out", stem));
    struct process process = process_start(
        AS_ME, stem, text("%s %s -c %s.yaml --log-level warning", d->program, command, stem));
    await_within(10 * PATIENCE_MS, !process_is_running(&process));
    if (process.status == 0 || (may_refuse && process.status == 2))
        return;
    const char *log = text("%s%s", file_read(process.out), file_read(process.log));
    const char *failure = strstr(log, " error ") ? strstr(log, " error ") : log;
    for (const struct play *play = batch->plays; play < batch->plays + BATCH_SEEDS; play++)
        if (strstr(failure, text("%s.", play->home)))
            play_fail(play, text("pgcrier %s failed:\n%s", command, log));
    give_up("seed %" PRIu64 ": pgcrier %s failed:\n%s", batch->plays->seed, command, log);
}

static void dump_and_restore(struct differential *d, struct batch *batch)
{
    disconnect_all(batch);
    postgres_tool(&d->postgres, "pg_dump", text("-f %s/dump.sql played", d->folder));
    db_run(d->admin, "DROP DATABASE played WITH (FORCE)");
    db_run(d->admin, "CREATE DATABASE played");
    postgres_tool(&d->postgres, "psql",
                  text("-q -1 -o /dev/null -v ON_ERROR_STOP=1 -f %s/dump.sql played", d->folder));
    connect_all(batch);
    d->restores++;
}

static void note(struct batch *batch, const char *what)
{
    for (size_t i = 0; i < BATCH_SEEDS; i++)
        buffer_format(&batch->plays[i].trace, "-- %s\n", what);
}

static void heal(const struct batch *batch)
{
    for (const struct play *play = batch->plays; play < batch->plays + BATCH_SEEDS; play++)
        free(play_ask(batch, play, "CALL test.heal('%s')", play->home));
}

static void expect_nothing(const struct batch *batch, const struct play *play, const char *judge)
{
    char *verdict = play_ask(batch, play, "SELECT test.%s('%s')", judge, play->home);
    if (verdict)
        play_fail(play, text("%s: %s", judge, verdict));
}

/* Returns whether a gap is reported. */
static bool judge(const struct batch *batch, const struct play *play, bool restored)
{
    expect_nothing(batch, play, "judge_events");
    if (play->temper != TEMPER_ANY_DDL && !restored)
        expect_nothing(batch, play, "reported");
    char *reported = play_ask(batch, play, "SELECT test.reported('%s')", play->home);
    bool has_gap = reported != NULL;
    free(reported);
    if (!has_gap) {
        expect_nothing(batch, play, "judge_fold");
        expect_nothing(batch, play, "judge_order");
    }
    return has_gap;
}

static void repair(struct differential *d, struct batch *batch, const bool *gaps, bool publishes)
{
    const char *topic = "absent";
    if (publishes) {
        topic = text("batch%" PRIu64, batch->plays->seed);
        topic_create(d->broker.address, topic, 2, "");
    }
    bool narrows[BATCH_SEEDS];
    bool any_narrows = false;
    for (size_t i = 0; i < BATCH_SEEDS; i++) {
        char *includes =
            play_ask(batch, &batch->plays[i], "SELECT included FROM test.choice WHERE home = '%s'",
                     batch->plays[i].home);
        narrows[i] = gaps[i] && includes;
        any_narrows = any_narrows || narrows[i];
        free(includes);
    }
    if (any_narrows) {
        write_settings(d, batch, narrows, topic, true);
        pgcrier(d, batch, "migrate", false);
    }
    write_settings(d, batch, gaps, topic, false);
    if (publishes)
        pgcrier(d, batch, "run --drain", false);
    pgcrier(d, batch, "verify --repair", false);
    note(batch, "verify --repair");
    for (size_t i = 0; i < BATCH_SEEDS; i++) {
        if (!gaps[i])
            continue;
        expect_nothing(batch, &batch->plays[i], "reported");
        expect_nothing(batch, &batch->plays[i], "judge_events");
        expect_nothing(batch, &batch->plays[i], "judge_fold");
    }
}

static void play_batch(struct differential *d, uint64_t number)
{
    struct batch batch = {.url =
                              text("postgresql://postgres@127.0.0.1:%d/played", d->postgres.port)};
    db_run(d->admin, "CREATE DATABASE played TEMPLATE prepared");
    connect_all(&batch);
    for (size_t i = 0; i < BATCH_SEEDS; i++)
        play_begin(&batch, &batch.plays[i], number * BATCH_SEEDS + i);
    write_settings(d, &batch, NULL, "absent", false);
    pgcrier(d, &batch, "migrate", false);
    for (struct play *play = batch.plays; play < batch.plays + BATCH_SEEDS; play++) {
        free(play_ask(&batch, play, "CALL test.note_writers('%s')", play->home));
        play_round(&batch, play);
    }

    /* Between the rounds: nothing, a migration with the old settings, a restore, or both. */
    bool restores = number % 20 == 2 || number % 20 == 4;
    if (restores) {
        dump_and_restore(d, &batch);
        note(&batch, "dump and restore");
    }
    if (number % 5 == 4) {
        heal(&batch);
        pgcrier(d, &batch, "migrate", true);
        note(&batch, "migrate");
    }
    for (size_t i = 0; i < BATCH_SEEDS; i++)
        play_round(&batch, &batch.plays[i]);

    heal(&batch);
    bool gaps[BATCH_SEEDS];
    uint64_t before = d->gaps;
    for (size_t i = 0; i < BATCH_SEEDS; i++)
        d->gaps += gaps[i] = judge(&batch, &batch.plays[i], restores);
    if (d->gaps > before)
        repair(d, &batch, gaps, number % 20 == 3);
    d->statements += batch.statements;
    d->refused += batch.refused;
    for (size_t i = 0; i < BATCH_SEEDS; i++)
        buffer_free(&batch.plays[i].trace);
    disconnect_all(&batch);
    db_run(d->admin, "DROP DATABASE played WITH (FORCE)");
}

int main(int argc, char **argv)
{
    require(argc == 3 || argc == 4, "usage: differential FIRST_SEED SEEDS [PROGRAM]");
    uint64_t first = strtoull(argv[1], NULL, 10) / BATCH_SEEDS;
    uint64_t batches = (strtoull(argv[2], NULL, 10) + BATCH_SEEDS - 1) / BATCH_SEEDS;
    struct differential d = {.folder = folder_temporary(),
                             .program = argc == 4 ? argv[3] : BINARY_DIR "/pgcrier"};
    file_write(text("%s/key", d.folder), "differential\n");
    d.broker = broker_launch(text("%s/kafka", d.folder), 1, BROKER_PLAIN);
    d.postgres = postgres_make(text("%s/pg", d.folder), NULL);
    /* Autovacuum would take locks in one twin and not in the other. */
    postgres_configure(&d.postgres, "fsync = off\nautovacuum = off\nlog_min_messages = fatal\n"
                                    "max_locks_per_transaction = 512\njit = off");
    postgres_start(&d.postgres);
    d.admin = db_connect(d.postgres.url);
    db_run(d.admin, "CREATE DATABASE prepared");
    postgres_tool(
        &d.postgres, "psql",
        "-v ON_ERROR_STOP=1 -f " SOURCE_DIR "/tests/differential/generate.sql -f " SOURCE_DIR
        "/tests/differential/settings.sql -f " SOURCE_DIR "/tests/differential/judge.sql prepared");
    broker_await(&d.broker);
    for (uint64_t done = 1; done <= batches; done++) {
        play_batch(&d, first + done - 1);
        if (done % 25 && done < batches)
            continue;
        printf("differential: %" PRIu64 " seeds passed on PostgreSQL %d; %" PRIu64
               " statements, of which %" PRIu64 " fail without capture too; %" PRIu64
               " restores; %" PRIu64 " gaps reported and repaired\n",
               done * BATCH_SEEDS, PQserverVersion(d.admin) / 10000, d.statements, d.refused,
               d.restores, d.gaps);
        fflush(stdout);
    }
    PQfinish(d.admin);
    postgres_crash(&d.postgres);
    broker_kill(&d.broker);
    folder_remove(d.folder);
    return 0;
}
