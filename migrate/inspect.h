/* Looks at the live database and plans what is due. It changes nothing, and it blocks. */
#pragma once

#include "migrate/plan.h"
#include "runtime/pg/session.h"
#include "schema/declared.h"

/* Free the plan whether or not this succeeds. */
bool inspect_plan(struct plan *plan, struct pg_session *session, const struct declared *declared,
                  struct error *error);
/* The version of schema pgcrier: 0 if there is none. Fails if it is newer than this program. */
bool inspect_version(struct pg_session *session, int *version, struct error *error);
/* Has the server check the statements that will publish a migrated outbox. With `access`, the
 * current role must also be allowed to run them. */
bool inspect_statements(struct pg_session *session, const struct outbox_settings *outbox,
                        bool access, struct error *error);
