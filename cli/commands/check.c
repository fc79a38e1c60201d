#include "cli/check/findings.h"

static bool check(struct invocation *invocation, struct error *error)
{
    (void)error;
    size_t count = invocation->settings->declared.outbox_count;
    struct findings findings = {.invocation = invocation,
                                .sink_topics = memory_zeroed(count, sizeof(struct list))};
    findings_add(&findings, GRADE_OK, "settings", NULL, "valid");
    check_database(&findings);
    if (declared_uses_kafka(&invocation->settings->declared))
        check_kafka(&findings);
    check_sinks(&findings);
    if (invocation->settings->arguments.json)
        printf("{\"ok\":%s,\"checks\":[%s]}\n", findings.worst == GRADE_FAILED ? "false" : "true",
               buffer_text(&findings.json));
    buffer_free(&findings.json);
    for (size_t i = 0; i < count; i++)
        list_free(&findings.sink_topics[i]);
    free(findings.sink_topics);
    list_free(&findings.topics);
    list_free(&findings.default_topics);
    list_free(&findings.chosen_topics);
    return findings.worst != GRADE_FAILED;
}

const struct command COMMAND_CHECK = {
    .name = "check",
    .summary = "tests settings, database, grants, wake-up, sinks and topics",
    .details = "Tests all that run depends on, and prints each failure with its fix. It changes "
               "nothing, and exits 1 if something failed; a warning does not count.",
    .needs = NEEDS_TABLES | NEEDS_BROKERS,
    .run = check,
};
