#include "runtime/state.h"

#include "runtime/invariant.h"

unsigned state_move(const struct state_rule *rules, unsigned from, unsigned to, struct log *log,
                    const char *subject, const char *reason)
{
    if (!(rules[from].moves & STATE_TO(to)))
        invariant_failed(memory_format("%s may not go from %s to %s (%s)", subject,
                                       rules[from].name, rules[to].name, reason),
                         __FILE__, __LINE__);
    if (log)
        log_write(log, LOG_LEVEL_DEBUG, subject, "%s -> %s: %s", rules[from].name, rules[to].name,
                  reason);
    return to;
}
