/* Where an outbox's rows and its progress are kept. The core does not know how: a row is pending
 * until a settling finishes it, which may mark it, delete it or note it somewhere else.
 *
 * Each function that takes a call runs in one transaction, and then calls `done` exactly once,
 * never from inside the function unless it says so. The caller owns the call, and keeps it and all
 * that it points to until then. Calls may be answered in any order. Results are set only without a
 * fault. */
#pragma once

#include "publisher/encode/encoded.h"
#include "publisher/policy/ranges.h"
#include "publisher/policy/sizer.h"
#include "runtime/error.h"
#include "runtime/list.h"
#include "runtime/text.h"

/* The core assumes that a call which failed may have taken effect, or may still do so. */
enum store_fault {
    STORE_OK,
    STORE_AWAY,       /* The connection failed. */
    STORE_BUSY,       /* A lock, a deadlock or a lack of resources, which passes. */
    STORE_SLOW,       /* It took too long. */
    STORE_BAD_ROW,    /* Some row's data is at fault. */
    STORE_CHANGED,    /* The table has changed under the statement. */
    STORE_DENIED,     /* A grant is missing. */
    STORE_FENCED,     /* The lease has another epoch. */
    STORE_UNMIGRATED, /* The table or the schema waits for a migration. */
    STORE_BARRED,     /* This sidecar must not publish the outbox at all. */
    STORE_BROKEN,     /* Anything else. */
};

struct store_call {
    void (*done)(struct store_call *call);
    void *owner; /* For the caller. */
    /* It is likely to find nothing to do, so it may share its transaction with other such calls
     * that are made at the same time. */
    bool idle;
    enum store_fault fault;
    const struct error *error; /* With a fault. It lives until `done` returns. */
    uint64_t took_us;
};

struct store_row {
    int64_t id;
    char event_id[UUID_SIZE];
    int64_t created_at; /* In microseconds, by the database's clock; 0 if unknown. */
    bool delivered;
};

/* Rows in the order of their ids. Whoever gets them frees `items`, and gives `values` back. */
struct store_rows {
    struct store_row *items;
    size_t count;
    size_t bytes;   /* Of the values that were fetched. */
    size_t largest; /* The size of the largest row, fetched or not. */
    size_t memory;  /* What `values` takes. */
    void *values;   /* For encode() or drop(). */
};

/* Looks at the table, and prepares to publish it as it is now. */
struct store_open {
    struct store_call call;
    unsigned table;          /* Its doorbell rings with this number. */
    bool has_floor;          /* See policy/scan.h. */
    bool has_receipts;       /* They want tending. */
    const char *fixed_topic; /* NULL if it depends on the row. It lives until the next open. */
};

/* An exactly-once claim of an earlier epoch. The caller frees the rows' items. */
struct store_old_claim {
    int64_t id;
    uint64_t age_ms;
    struct store_rows rows;
};

/* Takes the lease under a new epoch, if it is vacant, and releases the at-least-once claims. */
struct store_acquire {
    struct store_call call;
    bool lasting; /* The sink keeps what it is sent. */
    /* In this epoch a stranger wrote markers. If the lease has had no other since, that was a copy
     * of the database, and the outbox gets a new identity. 0 for none. */
    int64_t shared_in_epoch;

    bool granted;
    int64_t epoch;
    char identity[40];       /* Of the outbox at the sink; no other database has it. */
    int64_t deaths;          /* How many owners in a row died with the same rows claimed, */
    int64_t suspect_through; /* and the last of those rows. */
    bool has_culprit;
    int64_t culprit;                /* The one row that is left to blame for them. */
    struct store_old_claim *claims; /* For the caller to free. */
    size_t claim_count;
};

/* Where a pending row goes. */
struct store_place {
    int64_t id;
    const char *topic;
    int64_t ordering_key; /* A hash of topic and key; 0 for a row without a key. */
};

struct store_locate {
    struct store_call call;
    int64_t *ids;
    size_t id_count;
    const struct store_place *places; /* Ascending. They live until `done` returns. */
    size_t place_count;
};

/* The pending rows that may be sent now. A row that has failed waits for its next try, a
 * quarantined one for a person, and later rows with its ordering key wait for it. */
struct store_choice {
    const struct ranges *ids;
    const struct list *skipped_topics;
    struct read_size size;
};

/* What else was true when a read saw its rows. Only a thorough survey fills in `has_unfinished`,
 * `bell_broken`, `retry_in_ms` and `writes`. */
struct store_survey {
    bool held;    /* The lease is still this sidecar's, in the same epoch. */
    bool changed; /* The table is not the one that was opened, or has been emptied. */
    bool paused;
    bool has_failures;
    bool has_unfinished;     /* Some failures are rows that were delivered but not finished. */
    const char *bell_broken; /* Why the doorbell would not ring, as a constant; or NULL. */
    int64_t revision;        /* It changes when rows that were waiting come free. */
    uint64_t retry_in_ms;    /* Until the next failed row may be tried; UINT64_MAX if none. */
    uint64_t schedule_in_ms; /* The same for the next schedule. */
    int64_t writes;          /* It changes some time after the table is written to. 0 if unknown. */
    int64_t clock_us;
};

/* Fetches the first rows of a choice. It takes no row lock, unless it claims them. */
struct store_read {
    struct store_call call;
    struct store_choice choice;
    uint64_t timeout_ms; /* 0: the usual. */
    bool probes;         /* Also look at the sequence, for the scan's floor. */
    const char *holders; /* From an earlier probe, or NULL. */
    bool thorough;       /* Its survey. */
    bool notes_position;
    /* Not 0: claim the rows under this id, if they are few and durable already. That claim is
     * hasty. A read that fails as STORE_BAD_ROW, STORE_BUSY or STORE_SLOW has not made it. */
    int64_t claim;
    bool exactly_once;

    bool claimed;
    int64_t position;       /* For the claim: see there. */
    struct store_rows rows; /* None unless the survey is held and not changed. */
    struct store_survey survey;
    struct {
        int64_t last_value;
        bool none;           /* No transaction holds the sequence. */
        bool ended;          /* Those in `holders` have ended. */
        const char *holders; /* It lives until `done` returns. */
    } probe;
};

/* Fails if the lease has another epoch. An exactly-once claim outlives its epoch. */
struct store_claim {
    struct store_call call;
    int64_t id;
    const struct store_rows *rows;
    bool exactly_once;
    /* The rows are durable once the store's log is, up to here. If it is not, or this is 0, the
     * claim commits durably, which makes the rows durable too. */
    int64_t position;

    bool hasty; /* It has not waited for the disk, so a crash can take it back. */
};

enum store_quest {
    STORE_FIND_ANY,        /* The first row of the choice. */
    STORE_FIND_UNREADABLE, /* Rows of the choice that make its read fail. */
    /* The newest `size.rows` rows of the choice that have never failed, with all the pending rows
     * that share an ordering key with them. If those are many, only the first are found. */
    STORE_FIND_NEWEST,
};

struct store_find {
    struct store_call call;
    enum store_quest quest;
    struct store_choice choice;
    uint64_t timeout_ms;
    struct ranges found; /* For the caller to free. */
};

/* What became of one row whose failure was recorded. */
struct store_failure {
    size_t flaw; /* Its index. */
    int64_t attempts;
    bool quarantined;
};

/* Ends one claim, finishes its delivered rows and records its flaws. If the claim is gone it does
 * nothing, so it is safe to repeat. */
struct store_settlement {
    int64_t claim; /* 0: there are only flaws, of rows that were never claimed. */
    const struct store_rows *rows;
    const struct encoded *encoded; /* Its flaws. */
    bool has_failures;             /* Some of the rows may have failed before. */

    bool held;                      /* The claim was still there. */
    struct store_failure *failures; /* For the caller to free. */
    size_t failure_count;
    size_t gone;       /* Delivered rows that are no longer in the table. */
    size_t unfinished; /* Delivered rows that are recorded as failures, never to be sent again. */
    char why_unfinished[200];
};

struct store_settle {
    struct store_call call;
    struct store_settlement *items;
    size_t count;
    bool durable; /* A crash of the database must not take it back. */
    /* Without this, the whole call fails unless every delivered row is finished. With it, rows that
     * cannot be are set aside as unfinished, which is slower. */
    bool row_by_row;
};

enum store_review {
    STORE_PRUNE,  /* Forgets the failures of rows that are no longer pending. */
    STORE_FINISH, /* Tries again to finish the unfinished rows. */
};

/* Tends the receipts. Reads take their word for which ids are delivered, so they can miss a row
 * whose id has come again, until an audit finds it. After a sign of that, the audit is urgent, and
 * reads are slow until it is done. A store without receipts turns any that it still has into marks,
 * which is urgent too: a read would send their rows again. */
struct store_tend {
    struct store_call call;
    bool starting; /* The tenure's first call. It makes the next pass of the audit a deep one. */
    bool afresh;   /* That pass begins at once, in place of one that is under way. */
    bool audits;   /* Take a step of the audit, if there is cause. */

    int64_t top;    /* The highest id that a receipt names, or INT64_MIN. */
    int64_t writes; /* As a survey would have given it before the call. */
    bool changed;   /* Another call soon may find more to do. */
    bool auditing;  /* A pass of the audit is under way. */
    bool urgent;
    bool eager;    /* Every read goes over the gaps that have been left since the last call. */
    bool reopened; /* Rows may have come free. It has changed the revision. */
};

/* Deletes the expired rows among the next few. */
struct store_purge {
    struct store_call call;
    bool starts_pass;
    int64_t after; /* The store moves it on. */
    uint64_t purged;
    bool more;     /* There are rows after these. */
    bool some_old; /* Some of these are old enough that a look further on is worth while. */
};

/* A few quarantined rows that have not been announced, as records for the dead-letter topic. */
struct store_letters {
    struct store_call call;
    bool bare;              /* Leave their content out. */
    struct store_rows rows; /* Only their ids. */
    struct encoded encoded; /* For the caller to free. */
};

/* Inserts the events of the schedules that are due. */
struct store_fire {
    struct store_call call;
    uint64_t fired;
    uint64_t failed;
    uint64_t next_in_ms;
};

/* The pending rows up to an id. It needs neither an open table nor the lease. */
struct store_backlog {
    struct store_call call;
    int64_t through;
    bool any;
    int64_t first;
    int64_t last;
    bool deliverable; /* Some of them can go without a person's help. */
};

struct store {
    const struct store_type *type;
};

struct store_type {
    void (*open)(struct store *store, struct store_open *open);
    void (*acquire)(struct store *store, struct store_acquire *acquire);
    void (*release)(struct store *store, struct store_call *call);
    void (*locate)(struct store *store, struct store_locate *locate);

    void (*read)(struct store *store, struct store_read *read);
    void (*find)(struct store *store, struct store_find *find);
    void (*claim)(struct store *store, struct store_claim *claim);
    /* Makes the hasty claims so far durable. It fails if the lease has another epoch, as it has
     * after a crash that may have taken them back. */
    void (*flush)(struct store *store, struct store_call *call);
    /* Notes that the claim's rows did not crash the process. */
    void (*vouch)(struct store *store, struct store_call *call, int64_t claim);
    /* Turns the rows' values into records. It cannot fail, and may call `done` at once. It
     * drops the values, unless the records borrow them. */
    void (*encode)(struct store *store, struct store_call *call, struct store_rows *rows,
                   struct encoded *encoded);
    void (*drop)(struct store *store, struct store_rows *rows);
    void (*settle)(struct store *store, struct store_settle *settle);

    /* Changes the revision if that sets rows free. */
    void (*review)(struct store *store, struct store_call *call, enum store_review review);
    void (*tend)(struct store *store, struct store_tend *tend);
    void (*purge)(struct store *store, struct store_purge *purge);
    void (*letters)(struct store *store, struct store_letters *letters);
    /* Notes that the delivered ones among those rows are on the dead-letter topic. */
    void (*announced)(struct store *store, struct store_call *call, const struct store_rows *rows);
    void (*fire)(struct store *store, struct store_fire *fire);
    void (*backlog)(struct store *store, struct store_backlog *backlog);
};

/* One outbox's part in a heartbeat. */
struct roster_entry {
    size_t outbox;
    const char *table;   /* Its name in SQL. It is copied at once. */
    bool fit;            /* This sidecar could publish it. */
    bool listens;        /* It is woken by its doorbell. */
    const char *trouble; /* Why it does not publish, or NULL. It is copied at once. */
    bool proved;         /* It holds the lease, and has made progress since it took it. */

    int64_t epoch;
    bool vacant;
    bool surplus; /* Another sidecar should have it. */
};

struct roster_beat {
    struct store_call call;
    struct roster_entry *entries;
    size_t count;
};

/* The sidecars and leases of the whole database. */
struct roster {
    /* Renews this sidecar's leases. It never waits behind other calls, or for a lock. */
    void (*beat)(struct roster *roster, struct roster_beat *beat);
    /* Takes this sidecar off the roster. */
    void (*leave)(struct roster *roster, struct store_call *call);
    /* Whether the database is known to be away. That has been logged, and calls are paced. */
    bool (*is_away)(struct roster *roster);
};
