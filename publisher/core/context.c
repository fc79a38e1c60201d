#include "publisher/core/context.h"

#include "runtime/invariant.h"

#include <utlist.h>

uint64_t context_now_us(const struct context *context)
{
    return context->commons->host->now_us(context->commons->host);
}

uint64_t context_now(const struct context *context)
{
    return context_now_us(context) / 1000;
}

uint64_t context_random(const struct context *context)
{
    return context->commons->host->random(context->commons->host);
}

uint64_t context_after(const struct context *context, uint64_t delay_ms)
{
    return delay_ms == NEVER ? NEVER : context_now(context) + delay_ms;
}

void context_wake(const struct context *context)
{
    context_wake_at(context, 0);
}

void context_wake_at(const struct context *context, uint64_t when)
{
    context->commons->host->set_alarm(context->commons->host, context->index, when);
}

bool context_is_due(const struct context *context, uint64_t when)
{
    if (when == 0 || (when != NEVER && context_now(context) >= when))
        return true;
    context_wake_at(context, when);
    return false;
}

void commons_beat_soon(struct commons *commons)
{
    commons->beat_wanted = true;
    commons->host->set_alarm(commons->host, commons->heartbeat_alarm, 0);
}

void context_charge(struct context *context, size_t before, size_t now)
{
    struct commons *commons = context->commons;
    INVARIANT(commons->window.used >= before);
    commons->window.used = commons->window.used - before + now;
    context->charged = context->charged - before + now;
    if (now < before && commons->line)
        context_wake(commons->line);
}

void context_queue(struct context *context, bool waits)
{
    struct commons *commons = context->commons;
    if (waits && !context->prev) {
        DL_APPEND(commons->line, context);
    } else if (!waits && context->prev) {
        DL_DELETE(commons->line, context);
        context->prev = NULL;
        if (commons->line)
            context_wake(commons->line);
    }
}

bool context_has_turn(const struct context *context)
{
    return !context->commons->line || context->commons->line == context;
}

bool context_is_alone(const struct context *context)
{
    const struct window *window = &context->commons->window;
    return context_has_turn(context) && (!context->prev || !context->next) &&
           window->used - context->charged < window->size / 8;
}

bool context_is_in_line(const struct context *context)
{
    return context->prev != NULL;
}

bool context_is_shut_out(const struct context *context)
{
    return context_is_in_line(context) &&
           context_is_due(context, context->commons->window.shared_at + SIZER_STUCK_MS);
}
