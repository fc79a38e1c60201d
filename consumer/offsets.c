#include "consumer/offsets.h"

#include "runtime/pg/result.h"
#include "schema/sql.h"

#include <inttypes.h>

enum {
    TOPIC,
    PARTITION,
    OLD,
    NEW,
    ANCHOR_OFFSET,
    ANCHOR_HASH,
    ANCHOR_TIME,
    PARTITIONS,
    CURRENT_TIME,
    TOMBSTONE_MS,
    MARKS
};

void offsets_add_load(const struct target *target, struct pg_request *request)
{
    target_add(target, request, sql_feed_positions);
    pg_bind_text(request, target->settings->source);
}

static struct position read_position(const PGresult *result, int row)
{
    return (struct position){
        pg_integer(result, row, "next_offset"),
        {pg_integer(result, row, "anchor_offset"), pg_integer(result, row, "anchor_hash"),
         pg_integer(result, row, "anchor_time")},
        {{pg_integer(result, row, "highest"), pg_integer(result, row, "highest_time")},
         {pg_integer(result, row, "earlier"), pg_integer(result, row, "earlier_time")},
         pg_integer(result, row, "latest"),
         pg_integer(result, row, "other_keys") != 0},
        {pg_integer(result, row, "up_to_date_time"), pg_integer(result, row, "tombstone_ms")}};
}

static void load_one(struct partition *partition, const PGresult *result, uint64_t now)
{
    struct position position = {OFFSET_NONE, {OFFSET_NONE}};
    struct mark highest = {0};
    struct mark foreign = {0}; /* Of the topics that the mirror had before this one. */
    int64_t counted = 0;
    struct currency latest = {0};
    for (int row = 0; row < PQntuples(result); row++) {
        struct position other = read_position(result, row);
        bool ours = strcmp(pg_text(result, row, "topic"), partition_topic(partition)) == 0;
        struct mark *mark = ours ? &highest : &foreign;
        *mark = other.marks.highest.sequence > mark->sequence ? other.marks.highest : *mark;
        if (ours && pg_integer(result, row, "partition") == partition_number(partition))
            position = other;
        if (ours && pg_integer(result, row, "partitions") > counted)
            counted = pg_integer(result, row, "partitions");
        if (ours && other.currency.time > latest.time)
            latest = other.currency;
    }
    /* A partition that has been added since we began must be read from its very first record. */
    bool added = position.next < 0 && counted && partition_number(partition) >= counted;
    if (position.next < 0)
        marks_inherit(&position.marks, foreign);
    if (added || position.next == 0)
        marks_inherit(&position.marks, highest);
    if (added)
        position.currency = latest;
    partition_loaded(partition, position, added ? 0 : OFFSET_NONE, now);
}

void offsets_take(struct partitions *partitions, const PGresult *result, uint64_t now)
{
    for (size_t i = 0; i < partitions->count; i++)
        if (partition_is_loading(partitions->items[i]))
            load_one(partitions->items[i], result, now);
}

void offsets_note_move(struct moves *moves, const struct partitions *partitions,
                       const struct partition *partition, const struct position *to)
{
    const int64_t numbers[] = {[PARTITION] = partition_number(partition),
                               [OLD] = partition_position(partition)->next,
                               [NEW] = to->next,
                               [ANCHOR_OFFSET] = to->anchor.offset,
                               [ANCHOR_HASH] = to->anchor.hash,
                               [ANCHOR_TIME] = to->anchor.time_ms,
                               [PARTITIONS] =
                                   partitions_count_of(partitions, partition_topic(partition)),
                               [CURRENT_TIME] = to->currency.time,
                               [TOMBSTONE_MS] = to->currency.tombstone_ms};
    pg_array_add(&moves->columns[TOPIC], slice_of(partition_topic(partition)));
    for (size_t i = PARTITION; i < MARKS; i++)
        pg_array_add_integer(&moves->columns[i], numbers[i]);
    const struct marks *marks = &to->marks;
    char text[128];
    snprintf(text, sizeof text, "{%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%d}",
             marks->highest.sequence, marks->highest.time, marks->earlier.sequence,
             marks->earlier.time, marks->latest, marks->other_keys);
    pg_array_add(&moves->columns[MARKS],
                 slice_of(marks->highest.time || marks->other_keys ? text : NULL));
}

void offsets_add_moves(const struct target *target, struct pg_request *request, struct moves *moves)
{
    target_add(target, request, sql_feed_advance);
    pg_bind_text(request, target->settings->source);
    for (size_t i = 0; i < COUNT_OF(moves->columns); i++) {
        moves->columns[i].type = i == TOPIC || i == MARKS ? PG_TEXT : PG_INT8;
        pg_bind_array(request, &moves->columns[i]);
    }
}
