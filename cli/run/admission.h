/* The sidecar's migration. It admits each declared table once that is fit to run, and goes on
 * trying the others, whose faults it logs and stores for `status`. Loop thread only; the work is
 * done on a thread of its own. */
#pragma once

#include "migrate/migrate.h"

struct admission_events {
    /* Further tables have been admitted. The first call means that the parts may start. */
    callback_fn *admitted;
    /* Nothing has been admitted, and nothing will be until a person acts. */
    void (*failed)(void *data, const struct error *error);
    callback_fn *attempted; /* An attempt has ended, so a pause would succeed. */
};

struct admission_options {
    const struct pg_target *database;
    bool migrates;
    bool all_at_once; /* Wait for every table whose fault may pass, and admit none later. */
    const struct admission_events *events;
    void *data;
};

struct admission;

/* Points the surroundings' lists of admitted tables at its own. */
struct admission *admission_new(struct surroundings *surroundings,
                                const struct admission_options *options);
/* Inspects everything, and migrates what is due: at the start, and when a part finds itself
 * outdated. */
void admission_request(struct admission *admission);
void admission_allow_migrating(struct admission *admission, bool migrates);
bool admission_migrates(const struct admission *admission);
/* Starts no attempt until it is resumed. False, and no pause, while one is under way. */
bool admission_pause(struct admission *admission);
void admission_resume(struct admission *admission);
/* While it is paused: the declarations have replaced `earlier`. `origins` has each one's index
 * there, or SIZE_MAX. Those that are new or changed are admitted, and `tried` says how far each of
 * them has been migrated, in their order. */
void admission_follow(struct admission *admission, const struct declared *earlier,
                      const size_t *origins, const struct migration_item *tried);
/* Fails if a table has been left out, and names it. */
bool admission_is_complete(const struct admission *admission, struct error *error);
/* No event follows. An attempt that is under way goes on, and keeps the loop alive. */
void admission_stop(struct admission *admission);
/* After the loop has ended. */
void admission_free(struct admission *admission);
