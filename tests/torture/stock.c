#include "torture/torture.h"

#include "support/topic.h"

#include <inttypes.h>

#define MOST_PARTITIONS 8

void stock_set_up(struct torture *t)
{
    db_run(t->db,
           "CREATE TABLE seen (event_id text, partition int, place bigint, since timestamptz);"
           "CREATE TABLE incarnation AS SELECT now() AS since");
    topic_create(t->broker.address, "stock", t->stock_partitions = 2, "");
}

struct notes {
    struct buffer rows;
    int64_t ends[MOST_PARTITIONS];
};

static void note(const rd_kafka_message_t *message, void *data)
{
    struct notes *notes = data;
    buffer_separate(&notes->rows, ",");
    buffer_format(&notes->rows, "('%s', %d, %" PRId64 ")",
                  kafka_message_header(message, "event_id").data, message->partition,
                  message->offset);
    notes->ends[message->partition] = message->offset + 1;
}

static struct notes take_notes(struct torture *t)
{
    struct notes notes = {0};
    topic_scan(t->broker.address, "stock", note, &notes);
    if (notes.rows.size)
        db_run(t->db, text("INSERT INTO seen SELECT * FROM (VALUES %s) v, incarnation",
                           buffer_text(&notes.rows)));
    buffer_free(&notes.rows);
    return notes;
}

void stock_note_records(struct torture *t)
{
    take_notes(t);
}

void stock_strike(struct torture *t, enum topic_fault how)
{
    const char *brokers = t->broker.address;
    if (how == TOPIC_CREATED_ANEW) {
        topic_delete(brokers, "stock");
        db_run(t->db, "TRUNCATE seen; UPDATE incarnation SET since = now()");
        t->stock_partitions = 1 + (int)draw(&t->seed, 3);
        topic_create(brokers, "stock", t->stock_partitions, "");
    } else if (how == TOPIC_GROWN) {
        topic_add_partitions(brokers, "stock", ++t->stock_partitions);
    } else {
        struct notes notes = take_notes(t);
        for (int partition = 0; partition < t->stock_partitions; partition++)
            if (notes.ends[partition])
                topic_trim(brokers, "stock", partition, notes.ends[partition]);
    }
}

/* The skip fails if the partition has moved since it was reported. */
void stock_operate(struct torture *t)
{
    PQclear(PQexec(t->db, "SELECT pgcrier.feed_skip(target, topic, partition, \"offset\") FROM "
                          "pgcrier.feed, pgcrier.feed_stops(stops) WHERE topic = 'stock' AND "
                          "reason ~ 'were removed'"));
}
