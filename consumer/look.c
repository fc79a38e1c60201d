#include "consumer/look.h"

#include "runtime/invariant.h"
#include "runtime/state.h"

static const struct state_rule STATES[] = {
    [LOOK_NONE] = {"no look", STATE_TO(LOOK_ANCHOR_DUE) | STATE_TO(LOOK_NONE)},
    [LOOK_ANCHOR_DUE] = {"anchor due",
                         STATE_TO(LOOK_AT_ANCHOR) | STATE_TO(LOOK_AT_START) | STATE_TO(LOOK_NONE)},
    [LOOK_AT_ANCHOR] = {"at the anchor", STATE_TO(LOOK_START_DUE) | STATE_TO(LOOK_NONE)},
    [LOOK_START_DUE] = {"start due", STATE_TO(LOOK_AT_START) | STATE_TO(LOOK_NONE)},
    [LOOK_AT_START] = {"at the start", STATE_TO(LOOK_START_DUE) | STATE_TO(LOOK_NONE)},
};

/* There is a look for each write, which is too many to log. */
static void move(struct look *look, enum look_state to, const char *reason)
{
    look->state = state_move(STATES, look->state, to, NULL, "look", reason);
}

void look_request(struct look *look)
{
    if (look->state == LOOK_NONE)
        move(look, LOOK_ANCHOR_DUE, "it was asked for");
}

void look_cancel(struct look *look)
{
    move(look, LOOK_NONE, "its partition has stopped reading");
}

bool look_begin(struct look *look, int64_t anchor_offset, int64_t *offset)
{
    if (look->state != LOOK_ANCHOR_DUE && look->state != LOOK_START_DUE)
        return false;
    if (look->state == LOOK_ANCHOR_DUE)
        look->verdict = ANCHOR_HOLDS;
    *offset = look->state == LOOK_ANCHOR_DUE && anchor_offset >= 0 ? anchor_offset : -1;
    move(look, *offset < 0 ? LOOK_AT_START : LOOK_AT_ANCHOR, "the fetch begins");
    return true;
}

bool look_is_open(const struct look *look)
{
    return look->state == LOOK_AT_ANCHOR || look->state == LOOK_AT_START;
}

bool look_take(struct look *look, struct anchor anchor, struct sighting sighting, bool wants_start,
               bool compaction_suspected)
{
    INVARIANT(look_is_open(look));
    bool settled;
    if (look->state == LOOK_AT_ANCHOR) {
        look->verdict = anchor_judge(anchor, sighting);
        settled =
            look->verdict == ANCHOR_CONTRADICTED || (look->verdict == ANCHOR_HOLDS && !wants_start);
    } else {
        /* The start can move between being found and being fetched. */
        settled = sighting.kind != SIGHTED_OUT_OF_RANGE;
        if (settled)
            look->verdict =
                anchor_judge_start(anchor, look->verdict, sighting, compaction_suspected);
    }
    move(look, settled ? LOOK_NONE : LOOK_START_DUE, "the fetch has been answered");
    return settled;
}
