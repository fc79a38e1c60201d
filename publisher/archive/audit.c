#include "publisher/archive/audit.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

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

struct audit audit_new(size_t memory)
{
    return (struct audit){sorter_new(sizeof(struct audit_entry), by_event, memory), memory};
}

void audit_add(struct audit *audit, struct audit_entry entry)
{
    sorter_add(audit->entries, &entry);
    audit->count++;
}

/* Gives `events` one entry for each event: its first record, or its row if it has none. An event
 * that is not the table's gets partition -1 unless its order counts. */
static void merge(struct sorter *entries, struct sorter *events, struct audit_report *report,
                  bool by_topic_alone)
{
    struct audit_entry next;
    for (bool more = sorter_next(entries, &next); more;) {
        struct audit_entry entry = next;
        bool has_row = entry.offset < 0;
        uint64_t copies[2] = {!has_row && !entry.follows, entry.follows};
        while ((more = sorter_next(entries, &next)) && next.event == entry.event) {
            /* The row's lane stays, since a format may write the key in a form of its own. */
            if (has_row && !copies[0] && !copies[1]) {
                next.lane = entry.lane;
                entry = next;
            }
            copies[next.follows]++;
        }
        report->rows += has_row;
        report->records += copies[0] + copies[1];
        report->unknown += has_row ? 0 : copies[0] + copies[1];
        if ((copies[0] > 1 || copies[1] > 1) && (has_row || by_topic_alone))
            note(&report->duplicated, entry.sequence);
        if (!has_row && !by_topic_alone)
            entry.partition = -1;
        sorter_add(events, &entry);
    }
}

static void judge(struct sorter *events, struct audit_report *report)
{
    /* The earliest record of a later event in this lane. */
    struct audit_entry later = {.partition = -1};
    bool superseded = false;
    uint64_t lane = 0;
    for (struct audit_entry entry; sorter_next(events, &entry); lane = entry.lane) {
        if (!entry.lane || entry.lane != lane) {
            later.partition = -1;
            superseded = false;
        }
        bool gone = entry.offset < 0;
        if (gone && (entry.may_be_gone || (entry.compacted && superseded)))
            report->expired++;
        else if (gone)
            note(&report->missing, entry.sequence);
        else if (entry.partition >= 0 && entry.partition == later.partition &&
                 entry.offset > later.offset)
            note(&report->disordered, entry.sequence);
        else if (entry.partition >= 0)
            later = entry;
        superseded = superseded || !gone || entry.may_be_gone;
    }
}

bool audit_conclude(struct audit *audit, bool by_topic_alone, struct audit_report *report,
                    struct error *error)
{
    *report = (struct audit_report){0};
    struct sorter *events = sorter_new(sizeof(struct audit_entry), by_lane, audit->memory);
    merge(audit->entries, events, report, by_topic_alone);
    bool fine = sorter_check(audit->entries, error);
    audit_free(audit);
    if (fine)
        judge(events, report);
    fine = fine && sorter_check(events, error);
    sorter_free(events);
    return fine;
}

void audit_free(struct audit *audit)
{
    if (audit->entries)
        sorter_free(audit->entries);
    audit->entries = NULL;
}
