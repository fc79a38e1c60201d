/* Questions to the catalog about what is to be removed. They change nothing, and they block. */
#pragma once

#include "migrate/plan.h"
#include "runtime/pg/session.h"
#include "schema/declared.h"

/* The checks for pending rows that steps run while they have locked a table, in pairs. */
struct guards {
    struct list tables;
    struct list checks;
};

/* Runs a query whose parameters are arrays of text. Returns its result, to PQclear(), or NULL. */
PGresult *survey_ask(struct pg_session *session, const char *sql, size_t count,
                     const struct list *lists, struct error *error);
/* The same for a query that follows sql/removal/chosen.sql, which describes the first list. */
PGresult *survey_chosen(struct pg_session *session, const char *sql, size_t count,
                        const struct list *lists, struct error *error);
/* Adds a step for each row of the result, which it clears. It fails if that is NULL. */
bool survey_add_steps(struct plan *plan, PGresult *steps);
/* Logs the note in each row, likewise. */
bool survey_log_notes(struct log *log, enum log_level level, const char *subject, PGresult *notes);

/* Fails if the role may not remove what is chosen, or if an object of the user's depends on it. */
bool survey_obstacles(struct pg_session *session, const struct list *chosen, struct error *error);
/* Adds the steps that remove the chosen doorbells and captures, but not their registrations. */
bool survey_plan_triggers(struct plan *plan, struct pg_session *session, const struct list *chosen,
                          const struct guards *guards, struct error *error);
/* The rows of sql/removal/undeclared.sql. Schema pgcrier must be up to date. */
PGresult *survey_undeclared(struct pg_session *session, const struct declared *declared,
                            struct error *error);
