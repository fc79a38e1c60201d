/* An outbox's delivered rows, for commands. It blocks. */
#pragma once

#include "publisher/policy/ranges.h"
#include "runtime/pg/session.h"
#include "schema/mapping.h"

/* Which of them. NULL: any. */
struct archive_filter {
    const char *since; /* as PostgreSQL reads a time, in UTC unless it has a zone */
    const char *until;
    const char *key;
};

struct archive {
    struct pg_session *session;
    const struct outbox_settings *outbox;
    /* Its {pending} chooses the rows, and {delivered} is any that has been delivered. */
    struct mapping mapping;
};

/* Fails unless the outbox was last published with these same settings. Close it either way. */
bool archive_open(struct archive *archive, struct pg_session *session,
                  const struct outbox_settings *outbox, const struct archive_filter *filter,
                  struct error *error);
/* Adds a statement made from a pattern. Its $1 and $2 are the ranges' first and last ids. */
void archive_add(const struct archive *archive, struct pg_request *request, const char *pattern,
                 const struct ranges *ids, unsigned flags);
void archive_close(struct archive *archive);
