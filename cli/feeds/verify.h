/* The part of `verify` that is about mirrors. */
#pragma once

#include "cli/command.h"

/* Compares each declared mirror with its source, and adds the report to `out`. Clears `sound` if
 * one differs. */
bool feeds_verify(struct invocation *invocation, struct buffer *out, bool *sound,
                  struct error *error);
