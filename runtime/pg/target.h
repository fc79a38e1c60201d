/* Where and how to connect to PostgreSQL. */
#pragma once

#include "runtime/credential.h"

#include <libpq-fe.h>
#include <stdint.h>

/* What it points to must outlive every connection, and every attempt to make one. */
struct pg_target {
    const char *url;             /* NULL: libpq's environment alone */
    const char *password_file;   /* optional; read again for every connection */
    struct credential *password; /* optional, in its place */
    const char *greeting;        /* optional SQL for each session that is our own */
    uint64_t timeout_ms;         /* for a silent server; 0 also lifts the server's timeouts */
    uint64_t lock_wait_ms;       /* for each lock; 0: two seconds, or for ever without a timeout */
    struct log *log;
};

/* Checks a URL or connection string without connecting, and never quotes it. */
bool pg_url_check(const char *url, struct error *error);
/* Makes the log hide the URL's passwords. */
void pg_url_hide_secrets(const char *url, struct log *log);

/* Connects to a server that accepts writes. It blocks: libpq resolves names, times out and moves on
 * to the next host only in its blocking form. */
PGconn *pg_target_connect(const struct pg_target *target, struct error *error);
