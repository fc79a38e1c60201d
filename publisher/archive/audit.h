/* Comparing what a topic has with what the table says was delivered. It sorts 40 bytes for each row
 * and each record by event, and then for each event by key, in a fixed amount of memory. */
#pragma once

#include "runtime/sorter.h"

#include <stdint.h>

#define AUDIT_EXAMPLES 10

struct audit_entry {
    uint64_t event;   /* a hash of the event id */
    uint64_t lane;    /* a hash of topic and key; 0 without a key */
    int64_t sequence; /* the row's id */
    int64_t offset;   /* -1 for a row */
    int32_t partition;
    bool compacted;   /* its topic is */
    bool may_be_gone; /* a row: the topic's retention may have removed its record */
    bool follows;     /* a record: the tombstone that is sent after a delete's own record */
};

struct audit {
    struct sorter *entries;
    size_t memory;
    uint64_t count;
};

struct audit_finding {
    uint64_t count;
    int64_t examples[AUDIT_EXAMPLES]; /* row ids */
};

struct audit_report {
    uint64_t rows;
    uint64_t records;
    uint64_t unknown; /* records of no row that is in the table */
    uint64_t expired; /* rows whose records retention or compaction may have removed */
    struct audit_finding missing, duplicated, disordered;
};

/* Each of its two sorts takes that much memory. End it with audit_conclude() or audit_free(). */
struct audit audit_new(size_t memory);
void audit_add(struct audit *audit, struct audit_entry entry);
/* Order is judged among the table's rows, or if `by_topic_alone` among all records, since a topic
 * may be shared with others whose sequences mean something else. */
bool audit_conclude(struct audit *audit, bool by_topic_alone, struct audit_report *report,
                    struct error *error);
void audit_free(struct audit *audit);
