#include "publisher/archive/archive.h"

#include "publisher/store/rows.h"
#include "runtime/pg/quote.h"
#include "runtime/pg/result.h"
#include "schema/statements.h"
#include "schema/template.h"

static bool check_settings(struct archive *archive, struct error *error)
{
    PGresult *result = pg_session_query(archive->session, error,
                                        "SELECT mapping ->> 'encoding' AS encoding, scrubbed, "
                                        "pgcrier.portable_types(outbox) AS types FROM "
                                        "pgcrier.outbox WHERE outbox = $1::text::regclass",
                                        PG_PARAMETERS(archive->outbox->queue.sql));
    if (!result)
        return false;
    const char *encoding = PQntuples(result) ? pg_text(result, 0, "encoding") : NULL;
    bool same = encoding && strcmp(encoding, pairs_get(&archive->mapping.sql, "encoding")) == 0;
    if (same)
        archive->mapping.types = memory_text(pg_text(result, 0, "types"));
    if (same && !pg_bool(result, 0, "scrubbed"))
        pairs_set(&archive->mapping.sql, "scrubbed", "false");
    PQclear(result);
    if (same)
        return true;
    error_set(error, ERROR_SETTINGS,
              "%s is not published with these settings for layout, topic, key, format, compression "
              "and partitioner",
              archive->outbox->table.display);
    return error_hint(error, "give this command the same settings as pgcrier run");
}

static bool add_time(struct archive *archive, struct buffer *chosen, const char *comparison,
                     const char *time, struct error *error)
{
    if (!time)
        return true;
    if (archive->outbox->layout == LAYOUT_CUSTOM && !archive->outbox->custom.created_at)
        return error_set(error, ERROR_SETTINGS, "choosing rows by time needs custom.created_at");
    /* Read once, so that "now" does not move. */
    PGresult *result = pg_session_query(archive->session, error, "SELECT $1::timestamptz AS time",
                                        PG_PARAMETERS(time));
    if (!result)
        return error->class == ERROR_ROW &&
               error_set(error, ERROR_SETTINGS,
                         "\"%s\" is not a time such as 2027-01-02T03:00Z, or an age such as 2h",
                         time);
    buffer_format(chosen, " AND %s %s '%s'", pairs_get(&archive->mapping.sql, "created_at"),
                  comparison, pg_text(result, 0, "time"));
    PQclear(result);
    return true;
}

bool archive_open(struct archive *archive, struct pg_session *session,
                  const struct outbox_settings *outbox, const struct archive_filter *filter,
                  struct error *error)
{
    *archive = (struct archive){.session = session, .outbox = outbox};
    struct catalog_table table;
    bool opened = catalog_inspect(&table, session, &outbox->queue, error) &&
                  mapping_build(&archive->mapping, outbox, &table, error) &&
                  check_settings(archive, error);
    catalog_free(&table);
    if (!opened)
        return false;
    struct pairs *sql = &archive->mapping.sql;
    struct buffer chosen = {0};
    buffer_format(&chosen, "%s IS FALSE AND NOT %s", pairs_get(sql, "pending"),
                  pairs_get(sql, "discarded"));
    pairs_set(sql, "delivered", buffer_text(&chosen));
    if (filter->key) {
        buffer_format(&chosen, " AND %s = ", pairs_get(sql, "key"));
        quote_add_literal(&chosen, filter->key);
    }
    opened = add_time(archive, &chosen, ">=", filter->since, error) &&
             add_time(archive, &chosen, "<", filter->until, error);
    pairs_set(sql, "pending", buffer_text(&chosen));
    buffer_free(&chosen);
    return opened;
}

void archive_add(const struct archive *archive, struct pg_request *request, const char *pattern,
                 const struct ranges *ids, unsigned flags)
{
    char *sql = template_fill(pattern, &archive->mapping.sql);
    pg_request_add(request, sql, flags);
    free(sql);
    rows_bind_ranges(request, ids);
}

void archive_close(struct archive *archive)
{
    mapping_free(&archive->mapping);
}
