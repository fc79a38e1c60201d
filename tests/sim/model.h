/* The state of the simulated database and broker, and the truth about every event. It shares no
 * logic with the product: each rule here is written again from the documents. */
#pragma once

#include "publisher/core/core.h"
#include "sim/world.h"

#define TABLES 2
#define TOPICS 3 /* For each table. The dead-letter topic comes after all of them. */
#define LETTER_TOPIC (TABLES * TOPICS)
#define MAX_ROWS 96
#define MAX_EVENTS 512
#define MAX_CLAIMS 160
/* Enough for a lethal row that cannot be quarantined for as long as the faults last. */
#define MAX_SIDECARS 1000

extern const char *const TOPIC_NAMES[LETTER_TOPIC + 1];
int topic_number(const char *name);

enum defect {
    SOUND,
    MALFORMED,    /* The encoder rejects it. */
    UNREADABLE,   /* It makes a read fail. */
    UNWELCOME,    /* The broker refuses it. */
    UNFINISHABLE, /* It makes a settling fail. */
    LETHAL,       /* Sending it kills the sidecar. */
};

/* An event that a writer has begun. No crash changes what is known of it. */
struct event {
    int table;
    int64_t id;
    int topic;
    int key; /* 0 for none. */
    size_t size;
    enum defect defect;
    bool rings; /* Its writer notifies when it commits. */
    uint64_t committed_at;
    bool withdrawn;             /* It was rolled back, lost in a crash or discarded. */
    bool claimed;               /* At some time. */
    bool deleted;               /* Somebody has deleted its committed row. */
    bool unproved;              /* Its receipt was lost, so it may arrive again. */
    bool arrived;               /* A consumer could see it at some time. */
    bool on_topic;              /* And still can. */
    bool excused;               /* It has waited behind a failure. */
    uint64_t unexplained_since; /* It has been stuck since then, and no status has said so. */
};

enum row_state { ROW_UNCOMMITTED, ROW_PENDING, ROW_FINISHED, ROW_GONE };

/* A row's id is its index plus one. */
struct model_row {
    enum row_state state;
    int event;
    bool failed;
    bool delivered;
    bool announced;
    int attempts;
    uint64_t next_try_at; /* NEVER: it is quarantined. */
    bool receipted;       /* It is finished, but not marked. */
};

struct model_claim {
    int64_t id;
    int64_t epoch;
    bool exactly_once;
    bool survived;
    size_t count;
    short ids[MAX_ROWS];
    short events[MAX_ROWS];
};

/* What a crash of the database can take back. */
struct model_table {
    struct model_row rows[MAX_ROWS];
    int row_count;
    const struct model_claim *claims[MAX_CLAIMS];
    size_t claim_count;
    int64_t revision;
    bool paused;
    uint64_t schedule_at;

    bool has_receipts;
    bool stale[MAX_ROWS]; /* By index: a receipt names the id, for a row that has gone. */
    int top;              /* The highest id that a receipt has named. */
    int audited;          /* The last id of the pass that is under way. */
    bool reaudit;         /* It was emptied and tended within a tenure. */
    bool emptied;         /* Since the last tending. */
    bool urgent;
    /* These ids have come again without a truncation. Order is not promised for them. */
    int unordered_through;

    struct sidecar *owner;
    int64_t epoch;
    int64_t incarnation; /* The epoch, or 0 after a crash. */
    uint64_t expires_at;
    bool troubled;
    uint64_t unproved_since; /* 0 once an owner has made progress. */
    int deaths;
    int64_t suspect_through;
};

/* A fault of one kind of call on one table, which lasts. */
struct affliction {
    uint64_t until;
    int operation;          /* -1 for all. */
    enum store_fault fault; /* STORE_OK: the calls hang. */
};

struct model_topic {
    bool blocked;
    bool compacted;
};

/* The broker's side of the transactions of one identity. */
struct coordinator {
    int table;
    char identity[40];
    const char *markers[LETTER_TOPIC]; /* By topic. */
    struct coordinator *next;
    uint64_t epoch;
    int open[4 * MAX_ROWS];
    size_t open_count;
};

struct model {
    struct outbox_settings settings[TABLES];
    int table_count;
    size_t window_size, batch_size;
    bool has_floor, has_bells, forecasts;
    bool strictly_once; /* Every sidecar delivers exactly once. */

    /* How often a call fails, or is slow; 0 for never. */
    uint64_t fault_odds, delay_odds;
    struct affliction afflictions[TABLES];
    uint64_t database_down_until, broker_down_until;
    uint64_t sink_mute_until[TABLES]; /* Records that are sent before then get no answer. */

    bool has_been_mute, has_lethal_row;

    struct event events[MAX_EVENTS];
    int event_count;
    struct model_table tables[TABLES];
    struct model_table durable[TABLES]; /* As of the last flush, if `unflushed`. */
    bool unflushed;
    int64_t written, flushed; /* How many hasty writes there have been, and how many are durable. */
    bool has_standby;         /* So no read can tell whether its rows are durable. */
    bool may_crash;
    uint64_t crash_odds; /* Just after a hasty claim. */
    int shapes[TABLES];  /* Each changes with its table's columns. */
    struct model_topic topics[LETTER_TOPIC + 1];
    struct coordinator *coordinators;

    struct sidecar *sidecars[MAX_SIDECARS];
    size_t sidecar_count;
};

extern struct model model;

/* Call one of them before a commit changes the tables. */
void model_write_durably(void);
void model_write_hastily(void);

struct event *event_of(const struct model_row *row);
/* Whether an earlier row of its key has failed. */
bool row_is_held(const struct model_table *table, const struct model_row *row);
/* Adds an uncommitted row, or returns NULL if there is no room or its key has an open writer. */
struct model_row *row_insert(int table, int topic, int key);
void row_finish(struct model_row *row);

/* The broker has it, maybe in a transaction. It must be durable, and have been claimed. */
void event_is_sent(int number);
/* A consumer can see the event from now on. It checks the promises about invention, order and
 * duplicates. */
void event_arrives(int number);
