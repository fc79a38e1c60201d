#include "cli/feeds/skip.h"

static bool mirror(struct invocation *invocation, struct error *error)
{
    return feeds_skip(invocation, "mirror", error);
}

const struct command COMMAND_MIRROR = {
    .name = "mirror",
    .operands = SKIP_OPERANDS,
    .verbs = " skip ",
    .summary = "passes over an event that stops a mirror",
    .details = SKIP_DETAILS,
    .connects = true,
    .run = mirror,
};
