#include "publisher/core/bell.h"

/* Why the doorbell must not be used though LISTEN works; NULL if it may. */
static const char *why_forbidden(const struct context *context, const struct tenure_view *view)
{
    struct host *host = context->commons->host;
    if (context->settings->wake == WAKE_AUTO && host->hearing(host) == HEARING_RINGS_AT_A_RISK)
        return "max_prepared_transactions is above 0, and a NOTIFY would make the application's "
               "PREPARE TRANSACTION fail; if it prepares none, set wake: notify";
    return view->survey ? view->survey->bell_broken : NULL;
}

bool bell_works(const struct context *context, const struct tenure_view *view)
{
    struct host *host = context->commons->host;
    return context->settings->wake != WAKE_POLL && host->hearing(host) != HEARING_NOTHING &&
           !why_forbidden(context, view);
}

enum pace_bell bell_tend(struct bell *bell, const struct context *context,
                         const struct tenure_view *view)
{
    struct host *host = context->commons->host;
    if (view->survey && !bell->told_of_polling && context->settings->wake != WAKE_POLL &&
        why_forbidden(context, view)) {
        bell->told_of_polling = true;
        log_write(context->log, LOG_LEVEL_WARNING, context->name,
                  "polling instead of listening: %s", why_forbidden(context, view));
    }
    bool works = view->survey && bell_works(context, view);
    bool wanted = works && !view->survey->paused && pace_wants_bell(view->pace);
    bool armed = host->want_bell(host, context->index, wanted ? view->table : 0,
                                 view->surveys != bell->surveys);
    bell->surveys = view->surveys;
    if (!works)
        return PACE_NO_BELL;
    /* Resuming notifies, doorbell or not. */
    return armed || view->survey->paused ? PACE_ARMED : PACE_DISARMED;
}
