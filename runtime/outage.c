#include "runtime/outage.h"

#include "runtime/text.h"
#include "runtime/timer.h"

void outage_begin(struct outage *outage, const struct error *cause)
{
    bool on = outage_is_on(outage);
    /* A passing cause does not hide one that needs a person. */
    if (on && error_passes(cause) && !error_passes(&outage->cause))
        return;
    bool news = !on || (!error_passes(cause) && strcmp(cause->message, outage->cause.message) != 0);
    if (!on)
        outage->since = timer_now();
    outage->cause = *cause;
    if (news)
        log_error(outage->log, outage->subject, cause);
    else
        log_write(outage->log, LOG_LEVEL_DEBUG, outage->subject, "still: %s", cause->message);
}

void outage_end(struct outage *outage)
{
    if (!outage_is_on(outage))
        return;
    outage->cause.class = ERROR_NONE;
    struct buffer duration = {0};
    text_add_duration(&duration, timer_now() - outage->since);
    log_write(outage->log, LOG_LEVEL_INFO, outage->subject, "recovered after %s",
              buffer_text(&duration));
    buffer_free(&duration);
}
