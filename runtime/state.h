/* A state is an enum, a table of the moves that it allows, and one setter that gives a reason:
 *
 *     enum door { DOOR_SHUT, DOOR_OPEN };
 *     static const struct state_rule DOOR[] = {
 *         [DOOR_SHUT] = {"shut", STATE_TO(DOOR_OPEN)},
 *         [DOOR_OPEN] = {"open", STATE_TO(DOOR_SHUT)},
 *     };
 *     room->door = state_move(DOOR, room->door, DOOR_OPEN, room->log, room->name, "it was pushed");
 */
#pragma once

#include "runtime/log.h"

#include <stdint.h>

#define STATE_TO(state) (UINT32_C(1) << (state))

struct state_rule {
    const char *name;
    uint32_t moves; /* STATE_TO() of each state that may follow */
};

/* Returns `to`, and logs the move at level debug unless `log` is NULL. A move that the table does
 * not allow aborts the process; staying in a state is such a move unless the table lists it. */
unsigned state_move(const struct state_rule *rules, unsigned from, unsigned to, struct log *log,
                    const char *subject, const char *reason);
