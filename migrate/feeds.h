/* The part of a plan, and of the grants, that is about inboxes and mirrors. It changes nothing. */
#pragma once

#include "migrate/plan.h"
#include "migrate/privileges.h"
#include "runtime/pg/session.h"
#include "schema/declared.h"

/* `version` is that of schema pgcrier before the plan. It blocks. */
bool feeds_plan(struct plan *plan, struct pg_session *session, const struct declared *declared,
                int version, struct error *error);

/* What a sidecar needs on a feed's tables. It points into the settings. */
struct feed_grants {
    struct grant each[FEED_RENUMBERED + 2];
};
struct feed_grants feeds_grants(const struct feed_settings *feed);
/* Adds those to the script of `migrate --grants`, for the sidecar's quoted role. */
void feeds_grant(struct buffer *script, const struct feed_settings *feed, const char *role);
