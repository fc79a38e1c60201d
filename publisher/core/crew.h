/* The parts that every stage of a tenure works with. The tenure and its outbox own them. */
#pragma once

#include "publisher/core/health.h"
#include "publisher/core/pipeline.h"
#include "publisher/core/topics.h"
#include "publisher/policy/bypass.h"

struct crew {
    struct context *context;
    struct health *health;
    struct topics *topics;
    struct bypass *bypass;
    struct pipeline *pipeline;
};

/* Ends the tenure because a call has failed, and reports that unless the lease was simply lost. */
static inline void crew_give_up(const struct crew *crew, const struct store_call *call,
                                const char *reason)
{
    if (pipeline_flow(crew->pipeline) == FLOW_ENDING)
        return;
    if (call->fault == STORE_FENCED)
        health_stumbled(crew->health, call->error->message);
    else
        health_store_failed(crew->health, call);
    pipeline_end(crew->pipeline, reason);
}
