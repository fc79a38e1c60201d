/* Looks at the live database and plans what is due. It changes nothing, and it blocks. */
#pragma once

#include "migrate/plan.h"
#include "runtime/pg/session.h"
#include "schema/declared.h"

/* The sources of one inbox are planned together, under the first of them. This gives its index. */
size_t inspect_first_of_table(const struct declared *declared, size_t index);
/* Adds what is due for one declaration; if that fails, it adds no step. `version` is that of schema
 * pgcrier before the plan. */
bool inspect_declaration(struct plan *plan, struct pg_session *session,
                         const struct declared *declared, size_t index, int version,
                         struct error *error);
/* Has the server check the statements that will publish a migrated outbox. With `access`, the
 * current role must also be allowed to run them. */
bool inspect_statements(struct pg_session *session, const struct outbox_settings *outbox,
                        bool access, struct error *error);
