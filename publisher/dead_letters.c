/* Announcing quarantined rows on the dead-letter topic, at least once. The rows stay quarantined.
 */
#include "publisher/term.h"

#include "schema/sql.h"

#define RETRY_MS 5000
#define ROOM_FOR_HEADERS 4096

struct letters {
    struct record_sender sender; /* first: a record finds them by it */
    struct term *term;
    PGresult *rows;
    struct record *records;
    struct buffer *headers;
    int unresolved;
    struct pg_array delivered;
};

static void rest(struct term *term, bool well)
{
    term_answered(term);
    term->dead_letters.open = false;
    term->dead_letters.at = well ? 0 : timer_now() + RETRY_MS;
    term->dead_letters.due = term->dead_letters.due || !well;
}

static void on_noted(struct pg_request *request)
{
    rest(request->data, request->error.class == ERROR_NONE);
}

static void finish(struct letters *letters)
{
    struct term *term = letters->term;
    int count = PQntuples(letters->rows);
    term->dead_letters.due = true;
    if (letters->delivered.count) {
        struct pg_request *request = pg_request_new(on_noted, term);
        pg_request_add(request,
                       "UPDATE pgcrier.failure SET announced = true "
                       "WHERE outbox = $1::oid AND row_id = ANY ($2) AND next_try_at IS NULL",
                       PG_PLAIN);
        pg_bind_integer(request, term->table.oid);
        pg_bind_array(request, &letters->delivered);
        pg_pool_send(term->outbox->surroundings->pool, request);
    } else {
        rest(term, false);
    }
    for (int i = 0; i < count; i++)
        buffer_free(&letters->headers[i]);
    free(letters->headers);
    free(letters->records);
    PQclear(letters->rows);
    free(letters);
}

static void on_resolved(struct record *record, enum record_outcome outcome, const char *reason)
{
    struct letters *letters = (struct letters *)record->sender;
    (void)reason;
    if (outcome == RECORD_DELIVERED)
        pg_array_add_integer(&letters->delivered,
                             pg_integer(letters->rows, (int)(record - letters->records), "row_id"));
    /* What this topic cannot take is announced without its content. */
    if (outcome == RECORD_REFUSED)
        letters->term->dead_letters.bare = true;
    if (--letters->unresolved == 0)
        finish(letters);
}

static void write_letter(struct letters *letters, int row)
{
    static const char *const HEADERS[][2] = {
        {"event_id", "event_id"}, {"sequence", "row_id"},     {"pgcrier_topic", "topic"},
        {"pgcrier_tag", "tag"},   {"pgcrier_error", "error"}, {"pgcrier_attempts", "attempts"}};
    const struct outbox *outbox = letters->term->outbox;
    struct buffer *headers = &letters->headers[row];
    record_add_header(headers, slice_of("pgcrier_table"), slice_of(outbox->name));
    for (size_t i = 0; i < COUNT_OF(HEADERS); i++)
        record_add_header(headers, slice_of(HEADERS[i][0]),
                          slice_of(pg_text(letters->rows, row, HEADERS[i][1])));
    const char *key = pg_text(letters->rows, row, "key");
    const char *content = pg_text(letters->rows, row, "content");
    letters->records[row] =
        (struct record){.topic = outbox->settings->dead_letter_topic,
                        .key = slice_of(key ? key : pg_text(letters->rows, row, "row_id")),
                        .value = slice_of(content ? content : "null"),
                        .headers = buffer_slice(headers),
                        .sender = &letters->sender};
}

static bool topic_is_ready(const struct outbox *outbox)
{
    const struct sink *sink = &outbox->publisher->sink;
    return topic_state_is_ready(
        sink->type->topic(sink->state, outbox->settings->dead_letter_topic));
}

static void on_found(struct pg_request *request)
{
    struct term *term = request->data;
    bool well = request->error.class == ERROR_NONE && topic_is_ready(term->outbox);
    term->dead_letters.bare = request->error.class == ERROR_ROW;
    int count = well ? PQntuples(pg_result(request, 0)) : 0;
    if (count == 0) {
        rest(term, well);
        return;
    }
    struct letters *letters = memory_zeroed(1, sizeof *letters);
    *letters = (struct letters){.sender = {on_resolved},
                                .term = term,
                                .rows = pg_result_take(request, 0),
                                .records = memory_zeroed((size_t)count, sizeof(struct record)),
                                .headers = memory_zeroed((size_t)count, sizeof(struct buffer)),
                                .unresolved = count,
                                .delivered.type = PG_INT8};
    const struct sink *sink = &term->outbox->publisher->sink;
    for (int row = 0; row < count; row++) {
        write_letter(letters, row);
        sink->type->send(sink->state, &letters->records[row], term->encoder.partitioner);
    }
}

void dead_letters_advance(struct term *term)
{
    struct outbox *outbox = term->outbox;
    if (!outbox->settings->dead_letter_topic || term->dead_letters.open ||
        !term->dead_letters.due || !topic_is_ready(outbox))
        return;
    if (timer_now() < term->dead_letters.at) {
        outbox_poke_at(outbox, term->dead_letters.at);
        return;
    }
    struct pg_request *request = pg_request_new(on_found, term);
    char *sql = statements_fill(sql_outbox_dead_letters, &term->mapping);
    pg_request_add(request, sql, PG_PLAIN);
    free(sql);
    pg_bind_integer(request, term->table.oid);
    pg_bind_integer(request, term->dead_letters.bare
                                 ? 0
                                 : (int64_t)term->encoder.max_record - ROOM_FOR_HEADERS);
    term->dead_letters.open = true;
    term->dead_letters.due = false;
    term_send(term, request);
}
