/* Knowing a partition by more than its name. Pure logic.
 *
 * A topic can be deleted and created again, or cut back, between any two fetches, and librdkafka
 * then goes on at the same offset of a different log. So we keep an anchor: the offset and the hash
 * of a record that we have seen. Newly fetched records are written only after a later look has
 * found the anchor in its place. The newest of them is then the anchor.
 *
 * If the anchor is not there, a second look finds the start of the log. A start beyond the anchor
 * means that retention has removed it. Otherwise the log is not the one that we were reading. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ANCHOR_NO_RECORD 0

struct anchor {
    int64_t offset;  /* Negative if there is no anchor. */
    int64_t hash;    /* ANCHOR_NO_RECORD: the offset holds none, as with a transaction's marker. */
    int64_t time_ms; /* The record's timestamp. */
};

/* The first thing that a fetch from some offset gave. */
struct sighting {
    enum {
        SIGHTED_RECORD,
        SIGHTED_UNREADABLE, /* A batch that cannot be decompressed. */
        SIGHTED_END,
        SIGHTED_OUT_OF_RANGE,
    } kind;
    struct anchor at; /* Only a record has more than the offset. */
};

enum anchor_verdict {
    ANCHOR_HOLDS,
    ANCHOR_CONTRADICTED, /* The log is another, or has been cut back. */
    ANCHOR_OUT_OF_RANGE, /* These two need a look at the start of the log. */
    ANCHOR_PASSED_OVER,  /* Its offset is in the log, but holds no record. */
};

/* Judges a look at the anchor's offset. */
enum anchor_verdict anchor_judge(struct anchor anchor, struct sighting sighting);
/* Settles one of the two open verdicts by a look at the start. With `compaction_suspected`, a
 * missing record is put down to compaction, unless the log starts with a younger one. Otherwise
 * ANCHOR_PASSED_OVER stands: the log may or may not be the same. */
enum anchor_verdict anchor_judge_start(struct anchor anchor, enum anchor_verdict open,
                                       struct sighting start, bool compaction_suspected);
