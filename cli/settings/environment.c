#include "cli/settings/sources.h"

#include <ctype.h>
#include <fnmatch.h>

#define PREFIX "PGCRIER_"
#define KAFKA_PREFIX PREFIX "KAFKA_"

/* Kubernetes sets these for each Service whose name starts with pgcrier. */
static bool is_from_kubernetes(const char *name)
{
    static const char *const PATTERNS[] = {"*_PORT", "*_PORT_[0-9]*", "*_SERVICE_HOST",
                                           "*_SERVICE_PORT_*"};
    for (size_t i = 0; i < COUNT_OF(PATTERNS); i++)
        if (fnmatch(PATTERNS[i], name, 0) == 0)
            return true;
    return false;
}

static void add_kafka_property(struct sources *sources, const char *name, const char *value)
{
    char *property = memory_text(name + strlen(KAFKA_PREFIX));
    for (char *c = property; *c; c++)
        *c = *c == '_' ? '.' : (char)tolower((unsigned char)*c);
    sources_add(
        sources,
        (struct assignment){.option = option_for_flag("kafka", ""), .rank = RANK_ENVIRONMENT},
        property, value, name);
    free(property);
}

static void read_variable(struct sources *sources, const char *name, const char *value)
{
    const struct option_spec *option = option_for_flag(name + strlen(PREFIX), "");
    if (option && option->scope != SCOPE_COMMAND) {
        sources_add_written(sources, option, RANK_ENVIRONMENT, value, name);
    } else if (is_from_kubernetes(name)) {
        return;
    } else if (strncmp(name, KAFKA_PREFIX, strlen(KAFKA_PREFIX)) == 0) {
        add_kafka_property(sources, name, value);
    } else {
        struct list candidates = {0};
        for (size_t i = 0; i < OPTION_COUNT_ALL; i++)
            if (OPTIONS[i].scope == SCOPE_PROCESS || OPTIONS[i].scope == SCOPE_OUTBOX)
                *APPEND(candidates.items, candidates.count) = option_variable(&OPTIONS[i]);
        sources_unknown(sources, "", "variable", name, &candidates);
    }
}

void sources_read_environment(struct sources *sources, char **environment)
{
    for (; *environment; environment++) {
        const char *equals = strchr(*environment, '=');
        /* An empty variable counts as unset, as it does for libpq. */
        if (!equals || !equals[1] || strncmp(*environment, PREFIX, strlen(PREFIX)) != 0)
            continue;
        char *name = memory_copy(*environment, (size_t)(equals - *environment));
        read_variable(sources, name, equals + 1);
        free(name);
    }
}
