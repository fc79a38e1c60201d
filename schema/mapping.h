/* How one outbox's rows are read and finished: its layout and settings, applied to the columns that
 * the table has right now. Pure logic. */
#pragma once

#include "schema/catalog.h"
#include "schema/outbox.h"

/* What a field is for. A mapping has at most one of each role up to ROLE_STATE. */
enum role {
    ROLE_TOPIC,
    ROLE_KEY,
    ROLE_PAYLOAD,
    ROLE_HEADERS,
    ROLE_RECORD_TIME,
    ROLE_ENTITY_ID,
    ROLE_ENTITY_TYPE,
    ROLE_CHANGE_TYPE,
    ROLE_VERSION,
    ROLE_TIMESTAMP,
    ROLE_CORRELATION_ID,
    ROLE_WHOLE_STATE,
    ROLE_OLD_STATE,
    ROLE_STATE_TEXT,
    ROLE_TYPES,
    ROLE_DIGEST, /* Of a captured state that is written by its types, for repairs. */
    /* Only format debezium has these. */
    ROLE_SOURCE_SCHEMA,
    ROLE_SOURCE_TABLE,
    ROLE_DATABASE,
    ROLE_TRANSACTION,
    ROLE_SNAPSHOT,
    ROLE_OTHER_ID, /* After a change of the key: the id on its other side. */
    ROLE_SHAPE,    /* See pgcrier.capture_details(). */
    ROLE_STATE,
    ROLE_HEADER,
};

/* How a field arrives. Common types come in binary and are written here, which is several times
 * faster than the server's JSON. */
enum field_kind { FIELD_TEXT, FIELD_JSON, FIELD_INTEGER, FIELD_BOOL, FIELD_UUID, FIELD_TIME };

/* The first columns of a read. */
enum { COLUMN_ID, COLUMN_EVENT_ID, COLUMN_SIZE, FIRST_FIELD_COLUMN };

struct field {
    enum role role;
    enum field_kind kind;
    char *name; /* of a state value or a header */
    char *sql;
    int column; /* in a read; fields with the same SQL share one */
};

struct mapping {
    /* SQL for each placeholder of a statement: table, id, event_id, topic, key, lane, pending,
     * early, findable, mark, scrubbed, created_at, published_at, expires, expires_from, holds,
     * tombstone, and those of receipts.c. "layout" is no SQL; nor is "encoding", which changes with
     * the records. */
    struct pairs sql;
    char *fixed_topic; /* NULL if it depends on the row */
    char *sequence;    /* the id's, as SQL; may be NULL */
    char *types; /* of the state_ columns, from pgcrier.portable_types(); the caller's to set */
    bool has_receipts;
    bool writes_rows; /* settling marks, scrubs or deletes them */
    bool has_floor;   /* ids come from that sequence and nowhere else */

    struct field *fields;
    size_t field_count;
    int columns[ROLE_STATE]; /* of each single role; 0 if there is none */
    int column_count;
};

#define DOORBELL_TRIGGER "pgcrier_doorbell"
/* The first half of the key of a doorbell's advisory lock. */
#define DOORBELL_LOCK "1885823858"

/* Fails if the table cannot keep the promises. Free the mapping whether or not this succeeds. */
bool mapping_build(struct mapping *mapping, const struct outbox_settings *outbox,
                   const struct catalog_table *table, struct error *error);
/* Fails, naming the missing grant, unless the current role can publish from the table. */
bool mapping_check_access(const struct outbox_settings *outbox, const struct catalog_table *table,
                          struct error *error);

void mapping_free(struct mapping *mapping);
