#include "consumer/compare.h"

#include "runtime/pg/quote.h"
#include "runtime/pg/result.h"
#include "schema/sql.h"

#define LOOKS 3
#define MOST_BUCKETS 64
#define EXAMPLES 10

struct side {
    struct pg_session *session;
    const struct table_name *table;
    const char *id;
    int64_t rows;
};

static PGresult *hash_side(struct side *side, const char *columns, const char *buckets,
                           struct error *error)
{
    struct pairs parts = {0};
    pairs_set(&parts, "table", side->table->sql);
    pairs_set(&parts, "id", side->id);
    char *sql = quote_fill(sql_feed_compare_rows, &parts);
    PGresult *result = pg_session_query(side->session, error, sql,
                                        PG_PARAMETERS(columns, buckets, side->table->sql));
    side->rows = buckets ? side->rows : 0;
    for (int row = 0; !buckets && row < PQntuples(result); row++)
        side->rows += pg_integer(result, row, "rows");
    free(sql);
    pairs_free(&parts);
    return result;
}

/* Adds the names that one side lacks or that the sides disagree on, in order. */
static bool differ(struct side sides[2], const char *columns, const char *buckets,
                   struct list *names, struct error *error)
{
    PGresult *left = hash_side(&sides[0], columns, buckets, error);
    PGresult *right = left ? hash_side(&sides[1], columns, buckets, error) : NULL;
    bool answered = right != NULL;
    for (int l = 0, r = 0; answered && (l < PQntuples(left) || r < PQntuples(right));) {
        int order = l == PQntuples(left) ? 1
                    : r == PQntuples(right)
                        ? -1
                        : strcmp(pg_text(left, l, "name"), pg_text(right, r, "name"));
        if (order || pg_integer(left, l, "hash") != pg_integer(right, r, "hash"))
            list_add(names, order <= 0 ? pg_text(left, l, "name") : pg_text(right, r, "name"));
        l += order <= 0;
        r += order >= 0;
    }
    PQclear(left);
    PQclear(right);
    return answered;
}

/* Keeps those that are in `again` too. Both are in order. */
static void intersect(struct list *names, const struct list *again)
{
    struct list both = {0};
    for (size_t i = 0, j = 0; i < names->count && j < again->count;) {
        int order = strcmp(names->items[i], again->items[j]);
        if (order == 0)
            list_add(&both, names->items[i]);
        i += order <= 0;
        j += order >= 0;
    }
    list_free(names);
    *names = both;
}

static bool differ_lastingly(struct side sides[2], const char *columns, const char *buckets,
                             struct list *names, struct error *error)
{
    bool fine = differ(sides, columns, buckets, names, error);
    for (int look = 1; fine && names->count && look < LOOKS; look++) {
        struct list again = {0};
        uv_sleep(500);
        fine = differ(sides, columns, buckets, &again, error);
        intersect(names, &again);
        list_free(&again);
    }
    return fine;
}

bool compare_mirror(struct pg_session *source_session, const struct table_name *source,
                    struct pg_session *mirror_session, const struct table_name *mirror,
                    struct comparison *comparison, struct error *error)
{
    *comparison = (struct comparison){0};
    PGresult *capture = pg_session_query(source_session, error, sql_feed_compare_source,
                                         PG_PARAMETERS(source->sql));
    if (!capture || PQntuples(capture) == 0) {
        if (capture)
            error_set(error, ERROR_SETTINGS, "no outbox captures %s in the source's database",
                      source->display);
        PQclear(capture);
        return false;
    }
    struct side sides[] = {{source_session, source, pg_text(capture, 0, "id"), 0},
                           {mirror_session, mirror, "pgcrier_entity_id COLLATE \"C\"", 0}};
    const char *columns = pg_text(capture, 0, "columns");
    struct list buckets = {0};
    struct list ids = {0};
    struct buffer chosen = {0};
    bool fine = differ_lastingly(sides, columns, NULL, &buckets, error);
    for (size_t i = 0; i < buckets.count && i < MOST_BUCKETS; i++)
        buffer_format(&chosen, "%c%s", i ? ',' : '{', buckets.items[i]);
    buffer_add_char(&chosen, '}');
    fine = fine &&
           (!buckets.count || differ_lastingly(sides, columns, buffer_text(&chosen), &ids, error));
    *comparison = (struct comparison){sides[0].rows, sides[1].rows, ids.count, {0}};
    if (buckets.count > MOST_BUCKETS)
        comparison->differing += buckets.count - MOST_BUCKETS;
    for (size_t i = 0; i < ids.count && i < EXAMPLES; i++)
        list_add(&comparison->examples, ids.items[i]);
    buffer_free(&chosen);
    list_free(&ids);
    list_free(&buckets);
    PQclear(capture);
    return fine;
}
