#include "migrate/inbox_source.h"

#include "runtime/pg/quote.h"

void inbox_source_write_check(struct buffer *sql, const struct feed_settings *feed,
                              const struct declared *sharing)
{
    if (!feed->source_from_topic)
        return;
    buffer_add_text(sql, "PERFORM pgcrier.inbox_check_source(");
    quote_add_literal(sql, feed->offsets.sql);
    for (size_t i = 0; i < feed->topics.count; i++) {
        buffer_add_text(sql, i ? ", " : ", ARRAY[");
        quote_add_literal(sql, feed->topics.items[i]);
    }
    for (size_t i = 0; i < sharing->feed_count; i++) {
        buffer_add_text(sql, i ? ", " : "], ARRAY[");
        quote_add_literal(sql, sharing->feeds[i].source);
    }
    buffer_add_text(sql, "]);\n");
}
