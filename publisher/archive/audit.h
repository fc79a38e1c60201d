/* Holding what a topic has against what the table says was delivered. Pure logic. It keeps 48 bytes
 * for each row and each record. */
#pragma once

#include "runtime/buffer.h"

#define AUDIT_EXAMPLES 10

struct audit_entry {
    uint64_t event;   /* a hash of the event id */
    uint64_t lane;    /* a hash of topic and key; 0 without a key */
    int64_t sequence; /* the row's id */
    int64_t offset;   /* -1 for a row */
    int32_t partition;
    bool compacted;   /* its topic is */
    bool may_be_gone; /* a row: the topic's retention may have removed its record */
};

struct audit {
    struct audit_entry *entries;
    size_t count;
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

void audit_add(struct audit *audit, struct audit_entry entry);
/* Uses the entries up. Order is judged among the table's rows, or if `by_topic_alone` among all
 * records, since a topic may be shared with others whose sequences mean something else. */
struct audit_report audit_conclude(struct audit *audit, bool by_topic_alone);
