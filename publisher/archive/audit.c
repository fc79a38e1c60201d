#include "publisher/archive/audit.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

void audit_add(struct audit *audit, struct audit_entry entry)
{
    *APPEND(audit->entries, audit->count) = entry;
}

static void note(struct audit_finding *finding, int64_t id)
{
    if (finding->count < AUDIT_EXAMPLES)
        finding->examples[finding->count] = id;
    finding->count++;
}

static int by_event(const void *left, const void *right)
{
    const struct audit_entry *a = left;
    const struct audit_entry *b = right;
    return a->event != b->event ? ORDER(a->event, b->event) : ORDER(a->offset, b->offset);
}

/* Newest first within a lane. */
static int by_lane(const void *left, const void *right)
{
    const struct audit_entry *a = left;
    const struct audit_entry *b = right;
    return a->lane != b->lane ? ORDER(a->lane, b->lane) : ORDER(b->sequence, a->sequence);
}

/* Leaves one entry for each event: its first record, or its row if it has none. An event that is
 * not the table's gets partition -1 unless its order counts. */
static void merge(struct audit *audit, struct audit_report *report, bool by_topic_alone)
{
    qsort(audit->entries, audit->count, sizeof *audit->entries, by_event);
    size_t kept = 0;
    for (size_t first = 0, end; first < audit->count; first = end) {
        for (end = first + 1;
             end < audit->count && audit->entries[end].event == audit->entries[first].event;)
            end++;
        bool has_row = audit->entries[first].offset < 0;
        size_t records = end - first - has_row;
        struct audit_entry entry = audit->entries[first + (has_row && records)];
        report->rows += has_row;
        report->records += records;
        report->unknown += has_row ? 0 : records;
        if (records > 1 && (has_row || by_topic_alone))
            note(&report->duplicated, entry.sequence);
        if (!has_row && !by_topic_alone)
            entry.partition = -1;
        audit->entries[kept++] = entry;
    }
    audit->count = kept;
}

struct audit_report audit_conclude(struct audit *audit, bool by_topic_alone)
{
    struct audit_report report = {0};
    if (audit->count == 0)
        return report;
    merge(audit, &report, by_topic_alone);
    qsort(audit->entries, audit->count, sizeof *audit->entries, by_lane);
    const struct audit_entry *later = NULL; /* the earliest record of a later event in this lane */
    bool superseded = false;
    for (const struct audit_entry *entry = audit->entries; entry < audit->entries + audit->count;
         entry++) {
        if (entry == audit->entries || !entry->lane || entry->lane != entry[-1].lane) {
            later = NULL;
            superseded = false;
        }
        bool gone = entry->offset < 0;
        if (gone && (entry->may_be_gone || (entry->compacted && superseded)))
            report.expired++;
        else if (gone)
            note(&report.missing, entry->sequence);
        else if (later && entry->partition == later->partition && entry->offset > later->offset)
            note(&report.disordered, entry->sequence);
        else if (entry->partition >= 0)
            later = entry;
        superseded = superseded || !gone || entry->may_be_gone;
    }
    free(audit->entries);
    *audit = (struct audit){0};
    return report;
}
