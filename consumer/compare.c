#include "consumer/compare.h"

#include "runtime/pg/result.h"
#include "runtime/sql.h"
#include "schema/sql.h"

#define LOOKS 3
#define LOOK_PAUSE_MS 500
#define EXAMPLES 10
#define FETCH "FETCH 5000 FROM "

enum { SOURCE, MIRROR, SIDES };

struct side {
    struct pg_session *session;
    PGresult *description; /* Its query and its types. */
    PGresult *digests;     /* The query that sorts its hashes. */
};

/* A cursor over one side, as that was when it was declared. */
struct stream {
    struct pg_session *session;
    char name[32];
    PGresult *rows;
    int row;
    int64_t count;
};

/* A statement of the transaction that stays open, so a pooler keeps us on one server session. */
static PGresult *run(struct pg_session *session, const char *verb, const char *rest,
                     struct error *error)
{
    char *sql = memory_format("%s%s", verb, rest);
    struct pg_request *request = pg_request_new(NULL, NULL);
    request->bare = true;
    pg_request_add(request, sql, PG_PLAIN);
    PGresult *result = pg_session_run(session, request, error) ? pg_result_take(request, 0) : NULL;
    pg_request_free(request);
    free(sql);
    return result;
}

static bool execute(struct pg_session *session, const char *verb, const char *rest,
                    struct error *error)
{
    PGresult *result = run(session, verb, rest, error);
    bool ran = result != NULL;
    PQclear(result);
    return ran;
}

static bool begin(struct pg_session *session, struct error *error)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    request->bare = true;
    pg_request_add(request, "BEGIN ISOLATION LEVEL READ COMMITTED", PG_PLAIN);
    pg_request_add(request, sql_pin, PG_PLAIN);
    pg_bind_bool(request, true);
    pg_bind_integer(request, 0);
    pg_bind_integer(request, 0);
    /* One side waits while the other sorts. */
    pg_request_add(
        request,
        "SELECT set_config('idle_in_transaction_session_timeout', '1h', true), "
        "set_config('enable_seqscan', 'on', true), set_config('enable_sort', 'on', true)",
        PG_PLAIN);
    bool begun = pg_session_run(session, request, error);
    pg_request_free(request);
    return begun;
}

/* NULL at its end. */
static const char *id_of(const struct stream *stream)
{
    return stream->row < PQntuples(stream->rows) ? PQgetvalue(stream->rows, stream->row, 0) : NULL;
}

static bool step(struct stream *stream, struct error *error)
{
    stream->count += stream->rows != NULL;
    if (++stream->row < PQntuples(stream->rows))
        return true;
    PQclear(stream->rows);
    stream->row = 0;
    return (stream->rows = run(stream->session, FETCH, stream->name, error));
}

static bool declare(struct stream *stream, const struct side *side, size_t number,
                    struct error *error)
{
    *stream = (struct stream){side->session};
    snprintf(stream->name, sizeof stream->name, "look_%zu", number);
    char *verb = memory_format("DECLARE %s NO SCROLL CURSOR FOR ", stream->name);
    bool declared = execute(side->session, verb, PQgetvalue(side->digests, 0, 0), error);
    free(verb);
    return declared;
}

/* Whether the mirror has had, at some look, what the source had then or before. A hash is NULL
 * where there was no row. */
static bool has_agreed(const char *const *hashes, size_t looks)
{
    for (size_t m = 0; m < looks; m++) {
        for (size_t s = 0; s <= m; s++) {
            const char *source = hashes[SIDES * s + SOURCE];
            const char *mirror = hashes[SIDES * m + MIRROR];
            if (source && mirror ? strcmp(source, mirror) == 0 : source == mirror)
                return true;
        }
    }
    return false;
}

/* Judges the lowest id that any stream is at, and moves past it. */
static bool merge_one(struct stream *streams, size_t looks, const char *id,
                      struct comparison *comparison, struct error *error)
{
    const char *hashes[SIDES * LOOKS] = {0};
    for (size_t i = 0; i < SIDES * looks; i++)
        if (id_of(&streams[i]) && strcmp(id_of(&streams[i]), id) == 0)
            hashes[i] = PQgetvalue(streams[i].rows, streams[i].row, 1);
    if (!has_agreed(hashes, looks) && comparison->differing++ < EXAMPLES)
        list_add(&comparison->examples, id);
    bool fine = true;
    for (size_t i = 0; fine && i < SIDES * looks; i++)
        fine = !hashes[i] || step(&streams[i], error);
    return fine;
}

static const char *lowest_id(const struct stream *streams, size_t count)
{
    const char *lowest = NULL;
    for (size_t i = 0; i < count; i++)
        if (id_of(&streams[i]) && (!lowest || strcmp(id_of(&streams[i]), lowest) < 0))
            lowest = id_of(&streams[i]);
    return lowest;
}

/* A single look ends at the first difference, which it cannot know to last. */
static bool look(const struct side *sides, size_t looks, struct comparison *comparison,
                 struct error *error)
{
    struct stream streams[SIDES * LOOKS] = {0};
    size_t count = SIDES * looks;
    bool shared = sides[SOURCE].session == sides[MIRROR].session;
    bool fine =
        begin(sides[SOURCE].session, error) && (shared || begin(sides[MIRROR].session, error));
    for (size_t i = 0; fine && i < count; i++) {
        uv_sleep(i && i % SIDES == SOURCE ? LOOK_PAUSE_MS : 0);
        fine = declare(&streams[i], &sides[i % SIDES], i, error);
    }
    for (size_t i = 0; fine && i < count; i++)
        fine = step(&streams[i], error);
    list_free(&comparison->examples);
    *comparison = (struct comparison){0};
    for (const char *id;
         fine && (looks > 1 || !comparison->differing) && (id = lowest_id(streams, count));)
        fine = merge_one(streams, looks, id, comparison, error);
    comparison->source_rows = streams[count - SIDES + SOURCE].count;
    comparison->mirror_rows = streams[count - SIDES + MIRROR].count;
    for (size_t i = 0; i < count; i++)
        PQclear(streams[i].rows);
    struct error ignored;
    for (size_t i = 0; i < (shared ? 1 : SIDES); i++)
        execute(sides[i].session, "ROLLBACK", "", &ignored);
    return fine;
}

static bool describe(struct side *sides, const struct table_name *source,
                     const struct table_name *mirror, struct error *error)
{
    sides[SOURCE].description = pg_session_query(
        sides[SOURCE].session, error, sql_feed_compare_source, PG_PARAMETERS(source->sql));
    if (!sides[SOURCE].description)
        return false;
    if (PQntuples(sides[SOURCE].description) == 0)
        return error_set(error, ERROR_SETTINGS, "no outbox captures %s in the source's database",
                         source->display);
    sides[MIRROR].description = pg_session_query(
        sides[MIRROR].session, error, sql_feed_compare_mirror, PG_PARAMETERS(mirror->sql));
    bool fine = sides[MIRROR].description != NULL;
    for (size_t i = 0; fine && i < SIDES; i++)
        fine =
            (sides[i].digests = pg_session_query(
                 sides[i].session, error, "SELECT pgcrier.mirror_digests($1, $2, $3, $4)",
                 PG_PARAMETERS(pg_text(sides[i].description, 0, "query"), i == SOURCE ? "t" : "f",
                               pg_text(sides[SOURCE].description, 0, "types"),
                               pg_text(sides[MIRROR].description, 0, "types"))));
    return fine;
}

bool compare_mirror(struct pg_session *source_session, const struct table_name *source,
                    struct pg_session *mirror_session, const struct table_name *mirror,
                    struct comparison *comparison, struct error *error)
{
    struct side sides[SIDES] = {{source_session}, {mirror_session}};
    *comparison = (struct comparison){0};
    bool fine = describe(sides, source, mirror, error) && look(sides, 1, comparison, error) &&
                (!comparison->differing || look(sides, LOOKS, comparison, error));
    for (size_t i = 0; i < SIDES; i++) {
        PQclear(sides[i].description);
        PQclear(sides[i].digests);
    }
    return fine;
}
