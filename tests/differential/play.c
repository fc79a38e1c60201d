/* One seed's statements, and the first half of the oracle: what succeeds in the twin succeeds in
 * the captured schema. One thread takes turns among the sessions, and no statement waits for a
 * lock, so a seed always plays the same way. */
#include "differential/differential.h"

#include <inttypes.h>
#include <stdio.h>

#define TURNS 16

void play_fail(const struct play *play, const char *what)
{
    give_up("%.*s\nseed %" PRIu64 ": %s", (int)play->trace.size, play->trace.data, play->seed,
            what);
}

char *play_ask(const struct batch *batch, const struct play *play, const char *format, ...)
{
    char query[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(query, sizeof query, format, arguments);
    va_end(arguments);
    PGresult *result = PQexec(batch->db, query);
    if (PQresultStatus(result) == PGRES_FATAL_ERROR)
        play_fail(play, text("%s\n%s", query, PQerrorMessage(batch->db)));
    char *value = PQntuples(result) && !PQgetisnull(result, 0, 0)
                      ? memory_text(PQgetvalue(result, 0, 0))
                      : NULL;
    PQclear(result);
    return value;
}

static char *generate(struct batch *batch, struct play *play, const char *call, const char *more)
{
    return play_ask(batch, play, "SELECT setseed(%" PRIu64 " / 1e9); SELECT test.%s('%s'%s)",
                    draw(&play->random, 1000000000), call, play->twin, more);
}

/* Fills in the SQLSTATE, which is empty after a success. */
static void attempt(PGconn *db, const char *sql, char sqlstate[6])
{
    PGresult *result = PQexec(db, sql);
    const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    snprintf(sqlstate, 6, "%s", code ? code : PQstatus(db) == CONNECTION_OK ? "" : "08006");
    PQclear(result);
}

static bool run_in_both(struct batch *batch, struct play *play, struct session *session,
                        const char *sql)
{
    char expected[6];
    char got[6];
    attempt(session->twin, sql, expected);
    attempt(session->captured, sql, got);
    buffer_format(&play->trace, "%td: %s; -- %s\n", session - batch->sessions, sql, expected);
    if (!*expected != !*got)
        play_fail(play,
                  *got ? text("it fails only with capture: %s", PQerrorMessage(session->captured))
                       : "it fails only without capture");
    return !*expected;
}

static bool is_open(const struct session *session)
{
    return PQtransactionStatus(session->twin) != PQTRANS_IDLE;
}

static void begin(struct batch *batch, struct play *play, struct session *session,
                  bool may_serialize)
{
    static const char *const BEGINNINGS[] = {"BEGIN", "BEGIN",
                                             "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT",
                                             "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT"};
    uint64_t choice = draw(&play->random, may_serialize ? 4 : 3);
    session->reads_committed = choice < 2;
    run_in_both(batch, play, session, BEGINNINGS[choice]);
}

/* Takes the statement. One that fails is undone, and its transaction goes on. */
static void run_step(struct batch *batch, struct play *play, struct session *session, char *sql)
{
    char *step =
        memory_format("SAVEPOINT step; %s%s", sql, draw(&play->random, 2) ? "; RELEASE step" : "");
    bool succeeded = run_in_both(batch, play, session, step);
    if (!succeeded)
        run_in_both(batch, play, session, "ROLLBACK TO step");
    batch->statements++;
    batch->refused += !succeeded;
    free(step);
    free(sql);
}

/* Something that only the captured schema has. It may find a table locked. */
static void run_beside(struct batch *batch, struct play *play, const char *sql)
{
    char sqlstate[6];
    char *within = memory_format("SET LOCAL lock_timeout = 1; SET LOCAL search_path = %s; %s",
                                 play->home, sql);
    attempt(batch->db, within, sqlstate);
    buffer_format(&play->trace, "%s; -- %s\n", sql, sqlstate);
    free(within);
}

/* DDL seldom gets its locks while others write, so they often commit first. They may begin again at
 * once, and then have a snapshot that is older than the DDL. */
static void run_ddl(struct batch *batch, struct play *play, struct session *session,
                    bool may_serialize)
{
    for (struct session *other = batch->sessions; other < batch->sessions + SESSIONS; other++) {
        if (!is_open(other) || !draw(&play->random, 8))
            continue;
        run_in_both(batch, play, other, "COMMIT");
        if (draw(&play->random, 2))
            begin(batch, play, other, may_serialize);
    }
    bool harmless = play->temper != TEMPER_ANY_DDL || !draw(&play->random, 4);
    if (!draw(&play->random, 6)) {
        char *ddl =
            play_ask(batch, play, "SELECT setseed(%" PRIu64 " / 1e9); SELECT test.outbox_ddl(%s)",
                     draw(&play->random, 1000000000), harmless ? "true" : "false");
        run_beside(batch, play, ddl);
        free(ddl);
        return;
    }
    bool is_quiet = true;
    for (size_t i = 0; i < SESSIONS; i++)
        is_quiet = is_quiet && !is_open(&batch->sessions[i]);
    if (play->temper == TEMPER_TRUNCATES && is_quiet && draw(&play->random, 2)) {
        run_in_both(batch, play, session, "VACUUM FULL t");
        return;
    }
    if (!is_open(session))
        begin(batch, play, session, may_serialize);
    if (play->temper == TEMPER_TRUNCATES && !session->reads_committed)
        return;
    char *ddl = play->temper != TEMPER_TRUNCATES
                    ? generate(batch, play, "ddl", harmless ? ", true" : ", false")
                    : memory_text(draw(&play->random, 2) ? "TRUNCATE t" : "TRUNCATE p2");
    /* Whether a write waits for a composite type depends on what its session has cached. */
    bool commits = draw(&play->random, 4) || strstr(ddl, "ATTRIBUTE");
    /* A write in the transaction that creates its partition leaves a gap. */
    commits = commits || (harmless && strstr(ddl, "PARTITION"));
    /* A captured write to a partition or child may lock its parent too, so DDL locks them all. */
    run_step(batch, play, session, memory_format("LOCK t; %s", ddl));
    free(ddl);
    if (commits)
        run_in_both(batch, play, session, "COMMIT");
}

static void enter(PGconn *db, const char *schema, uint64_t oddity)
{
    static const char *const ODDITIES[] = {
        "", "SET TimeZone = 'Asia/Kathmandu'; SET DateStyle = 'German, YMD'; SET app.trace = 'one'",
        "SET extra_float_digits = -3; SET bytea_output = escape; SET IntervalStyle = iso_8601",
        ("SET quote_all_identifiers = on; SET plan_cache_mode = force_custom_plan; "
         "SET app.trace = '{\"é'' \\'")};
    char *sql = memory_format("RESET ALL; SET lock_timeout = 1; SET search_path = %s, public; %s",
                              schema, ODDITIES[oddity % COUNT_OF(ODDITIES)]);
    db_run(db, sql);
    free(sql);
}

void play_round(struct batch *batch, struct play *play)
{
    for (size_t i = 0; i < SESSIONS; i++) {
        uint64_t oddity = draw(&play->random, 8);
        enter(batch->sessions[i].captured, play->home, oddity);
        enter(batch->sessions[i].twin, play->twin, oddity);
    }
    /* A delete from a table with children reads the others, which SERIALIZABLE may hold against it.
     */
    char *form = play_ask(batch, play, "SELECT test.form('%s')", play->home);
    bool may_serialize = strcmp(form, "inherited") != 0;
    free(form);
    for (int turn = 0; turn < TURNS; turn++) {
        struct session *session = &batch->sessions[draw(&play->random, SESSIONS)];
        uint64_t choice = draw(&play->random, 100);
        if (choice < 14) {
            run_ddl(batch, play, session, may_serialize);
        } else if (choice < 16) {
            run_beside(batch, play, "SELECT pgcrier.capture_watch('t_outbox')");
        } else {
            if (!is_open(session))
                begin(batch, play, session, may_serialize);
            run_step(batch, play, session, generate(batch, play, "write", ""));
            if (choice < 65)
                run_in_both(batch, play, session, choice < 21 ? "ROLLBACK" : "COMMIT");
        }
    }
    for (size_t i = 0; i < SESSIONS; i++)
        if (is_open(&batch->sessions[i]))
            run_in_both(batch, play, &batch->sessions[i], "COMMIT");
}

void play_begin(struct batch *batch, struct play *play, uint64_t seed)
{
    *play = (struct play){.seed = seed, .random = seed * 0x9e3779b97f4a7c15U + 1};
    uint64_t temper = draw(&play->random, 5);
    play->temper = temper < TEMPER_ANY_DDL ? (enum temper)temper : TEMPER_ANY_DDL;
    snprintf(play->home, sizeof play->home, "s%" PRIu64, seed);
    snprintf(play->twin, sizeof play->twin, "twin%" PRIu64, seed);
    char *schema = play_ask(batch, play, "SELECT setseed(%" PRIu64 " / 1e9); SELECT test.schema()",
                            draw(&play->random, 1000000000));
    buffer_format(&play->trace, "%s\n", schema);
    for (int i = 0; i < 2; i++) {
        const char *name = i ? play->twin : play->home;
        char *sql = memory_format("CREATE SCHEMA %s; SET LOCAL search_path = %s, public; %s INSERT "
                                  "INTO u VALUES (1), (2), (3)",
                                  name, name, schema);
        db_run(batch->db, sql);
        free(sql);
    }
    free(schema);
    char *choice = play_ask(batch, play, "SELECT test.choose('%s', %s)", play->home,
                            play->temper == TEMPER_ANY_DDL ? "true" : "false");
    buffer_format(&play->trace, "-- %s\n", choice);
    free(choice);
}
