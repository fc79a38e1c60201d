/* One transaction: statements that are sent together and answered together. A transaction is never
 * left open while the client thinks, so a frozen client holds no locks. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/error.h"
#include "runtime/list.h"

#include <libpq-fe.h>

enum pg_flags {
    PG_PLAIN = 0,
    PG_PREPARED = 1, /* it runs often: prepare it where the session is our own */
    PG_BINARY = 2,   /* results in binary form */
};

#define PG_MAX_PARAMETERS 12

struct pg_statement {
    char *sql;
    unsigned flags;
    int parameter_count;
    char *values[PG_MAX_PARAMETERS];
    int sizes[PG_MAX_PARAMETERS];
    int formats[PG_MAX_PARAMETERS];
    PGresult *result;
};

struct pg_request;
typedef void pg_done_fn(struct pg_request *request);

struct pg_request {
    struct pg_statement *statements;
    size_t count;
    bool urgent;         /* It renews a lease, so a pool never makes it wait for other work. */
    bool bare;           /* sent as it is, even through a pooler: no BEGIN, no settings */
    bool vital;          /* any error ends the connection */
    uint64_t timeout_ms; /* 0: the target's */
    /* It is likely to find nothing to do. A pool may run it in one transaction with others of the
     * kind that are sent in the same turn of the loop, so it must not mind their local settings. */
    bool sociable;
    /* The pool sets these: how long it may wait for a lock, and each statement take (0: as long as
     * usual), and when it is to be sent for the second time (0: this is the first). */
    uint64_t lock_wait_ms;
    uint64_t statement_ms;
    uint64_t resend_at;
    /* The next request in the same transaction. The first one owns the rest, and stands for all. */
    struct pg_request *companion;
    /* Without an error the transaction has committed. After ERROR_CONNECTION nobody knows. */
    struct error error;
    uint64_t made_at; /* by uv_hrtime() */
    unsigned company; /* How many others shared its transaction. */
    pg_done_fn *done;
    void *data;
    struct pg_request *prev, *next;
};

/* A pool or connection takes the request, calls `done` once from the loop, and frees it. */
struct pg_request *pg_request_new(pg_done_fn *done, void *data);
void pg_request_add(struct pg_request *request, const char *sql, unsigned flags);
/* The microseconds since it was made. Requests of one transaction share them out. */
uint64_t pg_request_age(const struct pg_request *request);
/* Forgets its results and its error, so that it can be sent again. */
void pg_request_reset(struct pg_request *request);
void pg_request_finish(struct pg_request *request);
void pg_request_free(struct pg_request *request);

/* Each binds a copy as the next parameter of the statement added last. NULL binds null. */
void pg_bind_text(struct pg_request *request, const char *text);
void pg_bind_binary(struct pg_request *request, struct slice bytes);
void pg_bind_integer(struct pg_request *request, int64_t value);
void pg_bind_bool(struct pg_request *request, bool value);
void pg_bind_list(struct pg_request *request, const struct list *texts);

enum pg_type {
    PG_BOOL = 16,
    PG_BYTEA = 17,
    PG_INT8 = 20,
    PG_INT2 = 21,
    PG_INT4 = 23,
    PG_TEXT = 25,
    PG_JSON = 114,
    PG_FLOAT8 = 701,
    PG_VARCHAR = 1043,
    PG_TIMESTAMPTZ = 1184,
    PG_UUID = 2950,
    PG_JSONB = 3802,
};

/* An array parameter in the making. Binding it frees it. */
struct pg_array {
    enum pg_type type;
    struct buffer items;
    uint32_t count;
};

/* `item` is in the type's binary form. */
void pg_array_add(struct pg_array *array, struct slice item);
void pg_array_add_integer(struct pg_array *array, int64_t value);
/* Adds a copy of the other's items. */
void pg_array_add_all(struct pg_array *array, const struct pg_array *other);
void pg_bind_array(struct pg_request *request, struct pg_array *array);

/* The result of the statement at `index`; it lives as long as the request, unless it is taken. */
const PGresult *pg_result(const struct pg_request *request, size_t index);
PGresult *pg_result_take(struct pg_request *request, size_t index);
