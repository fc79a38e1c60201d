#include "schema/receipts.h"

#include "runtime/pg/quote.h"
#include "schema/layout.h"
#include "schema/sql.h"
#include "schema/template.h"

static void put(struct mapping *mapping, const char *name, const char *pattern)
{
    char *sql = template_fill(pattern, &mapping->sql);
    pairs_set(&mapping->sql, name, sql);
    free(sql);
}

static bool has_unique_ids(const struct outbox_settings *outbox, const struct catalog_table *table)
{
    char *id = layout_id_column(outbox, table);
    bool unique = catalog_is_unique(table, id);
    free(id);
    return unique;
}

static void map_marks(struct mapping *mapping)
{
    put(mapping, "progress", "column");
    put(mapping, "spans", "(VALUES ('-9223372036854775808'::int8, 9223372036854775807))");
}

static void map_receipts(struct mapping *mapping, const struct outbox_settings *outbox,
                         const struct catalog_table *table)
{
    put(mapping, "progress", "receipts");
    put(mapping, "top",
        "(SELECT coalesce(max(last_id), '-9223372036854775808') FROM pgcrier.receipt WHERE outbox "
        "= {outbox})");
    put(mapping, "pending",
        "({unmarked} AND ({id} > {top} OR (SELECT true {proof} LIMIT 1) IS NULL))");
    put(mapping, "usurper", sql_outbox_usurper);
    put(mapping, "spans", "pgcrier.open_spans({outbox}, {usurper})");
    put(mapping, "published_at",
        "coalesce((SELECT pgcrier_at {proof} AND NOT pgcrier_discarded LIMIT 1), {published_at})");
    put(mapping, "expires_from",
        "coalesce((SELECT pgcrier_at {proof} AND NOT pgcrier_discarded LIMIT 1), {expires_from})");
    /* For purge.sql, so that it does not look up a receipt for each row of a young chunk. */
    if (!layout_has_marks(outbox, table))
        put(mapping, "may_expire",
            "(SELECT min(delivered_at) FROM pgcrier.receipt WHERE outbox = {outbox} AND last_id "
            "BETWEEN $1 AND pgcrier_last::int8 | 255) < pgcrier_cutoff");
    put(mapping, "unique", has_unique_ids(outbox, table) ? "true" : "false");
    if (!layout_leaves_rows(outbox))
        return;
    put(mapping, "leaves_rows", "true");
    put(mapping, "discarded", "coalesce((SELECT pgcrier_discarded {proof} LIMIT 1), false)");
}

void receipts_map(struct mapping *mapping, const struct outbox_settings *outbox,
                  const struct catalog_table *table)
{
    char *name = quote_literal(outbox->queue.sql);
    char *regclass = memory_format("%s::regclass", name);
    pairs_set(&mapping->sql, "outbox", regclass);
    free(regclass);
    free(name);
    put(mapping, "unmarked", "{pending}");
    put(mapping, "expires_from", "(CASE WHEN {pending} IS FALSE THEN {expires_from} END)");
    put(mapping, "discarded", "false");
    put(mapping, "may_expire", "true");
    /* An outbox that is marked may still have the receipts of an earlier time. */
    put(mapping, "print",
        "(CASE WHEN pgcrier_blind THEN xmin::text::int8 ELSE uuid_hash_extended({event_id}, 0) "
        "END)");
    put(mapping, "proof", sql_outbox_proof);
    if (mapping->has_receipts)
        map_receipts(mapping, outbox, table);
    else
        map_marks(mapping);
}
