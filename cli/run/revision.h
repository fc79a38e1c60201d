/* The settings as they have been read again, and how they differ from those in force. */
#pragma once

#include "cli/command.h"

struct revision {
    struct settings settings;
    struct list problems; /* With any, the fields below mean nothing. */
    struct list restarts; /* The settings that differ, and that only a restart applies. */
    /* For each declaration: the index of the running one for the same table, or SIZE_MAX; and the
     * names of the settings that differ from that one's, or NULL. */
    size_t *origins;
    char **changes;
    size_t count;
    bool rearranges; /* The declarations are not the running ones, in their order. */
};

/* It blocks, and any thread may call, while `running` stays as it is. */
struct revision *revision_read(const struct invocation *invocation, const struct declared *running);
/* Replaces each declaration that has not changed by the running one. Loop thread only. */
void revision_keep_unchanged(struct revision *revision, const struct declared *running);
/* Whether the declaration is new or has changed. */
bool revision_is_fresh(const struct revision *revision, size_t index);
/* Logs a line for each table that is added, changed or removed. */
void revision_tell(const struct revision *revision, const struct declared *running,
                   struct log *log);
/* Loop thread only. NULL is allowed. */
void revision_free(struct revision *revision);
