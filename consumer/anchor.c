#include "consumer/anchor.h"

enum anchor_verdict anchor_judge(struct anchor anchor, struct sighting sighting)
{
    if (sighting.kind == SIGHTED_OUT_OF_RANGE)
        return ANCHOR_OUT_OF_RANGE;
    if (sighting.kind == SIGHTED_RECORD && sighting.at.offset == anchor.offset)
        return sighting.at.hash == anchor.hash ? ANCHOR_HOLDS : ANCHOR_CONTRADICTED;
    return anchor.hash == ANCHOR_NO_RECORD ? ANCHOR_HOLDS : ANCHOR_PASSED_OVER;
}

enum anchor_verdict anchor_judge_start(struct anchor anchor, enum anchor_verdict open,
                                       struct sighting start, bool compaction_suspected)
{
    if (open == ANCHOR_HOLDS || start.at.offset > anchor.offset)
        return ANCHOR_HOLDS;
    if (open != ANCHOR_PASSED_OVER)
        return ANCHOR_CONTRADICTED;
    return compaction_suspected && start.kind == SIGHTED_RECORD &&
                   start.at.time_ms <= anchor.time_ms
               ? ANCHOR_HOLDS
               : ANCHOR_PASSED_OVER;
}
