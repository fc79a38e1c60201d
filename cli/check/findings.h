/* What `pgcrier check` finds, and the checks that find it. They block. */
#pragma once

#include "cli/command.h"

enum grade { GRADE_OK, GRADE_WARNING, GRADE_FAILED };

struct findings {
    struct invocation *invocation;
    struct buffer json;
    enum grade worst;
    struct list topics;         /* that must exist */
    struct list default_topics; /* that only rows without a topic of their own need */
    struct list chosen_topics;  /* that the settings name, unlike one made of a table's name */
    struct list *sink_topics; /* for each outbox of another sink than Kafka, those that rows name */
};

/* Prints a finding, or keeps it for --json. `fix` is NULL or empty if there is nothing to do. */
void findings_add(struct findings *findings, enum grade grade, const char *subject, const char *fix,
                  const char *format, ...) PRINTF_LIKE(5, 6);
/* `otherwise` is the fix if the error has no hint. */
void findings_fail(struct findings *findings, const char *subject, const struct error *error,
                   const char *otherwise);

/* Each adds its findings. The first also notes the topics that pending rows name. */
void check_database(struct findings *findings);
void check_outbox(struct findings *findings, const struct outbox_settings *outbox, bool migrated);
/* What `status` says about the outboxes. */
void check_health(struct findings *findings);
void check_undeclared(struct findings *findings);
void check_kafka(struct findings *findings);
void check_sinks(struct findings *findings);
