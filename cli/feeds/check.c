#include "cli/feeds/check.h"

#include "cli/check/grants.h"
#include "migrate/feeds.h"

void feeds_check(struct findings *findings, bool migrated)
{
    const struct declared *declared = &findings->invocation->settings->declared;
    for (size_t i = 0; migrated && i < declared->feed_count; i++)
        check_grants(findings, feeds_grants(&declared->feeds[i]).each, declared->feeds[i].name);
}
