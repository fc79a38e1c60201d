/* A one-shot timer that may be freed at any moment, also from its own callback. Loop thread only.
 */
#pragma once

#include <stdint.h>
#include <uv.h>

#define TIMER_NEVER UINT64_MAX

typedef void callback_fn(void *data);

struct timer;

/* Milliseconds on the monotonic clock. Any thread may ask. */
uint64_t timer_now(void);

struct timer *timer_new(uv_loop_t *loop, callback_fn *expired, void *data);
/* These replace any earlier setting. A delay of 0 fires on the loop's next turn. */
void timer_after(struct timer *timer, uint64_t delay_ms);
void timer_at(struct timer *timer, uint64_t when);
/* Fires at `when`, unless it is already set for earlier. */
void timer_by(struct timer *timer, uint64_t when);
/* timer_now() as of this turn of the timer's loop, which costs nothing to ask. */
uint64_t timer_loop_now(const struct timer *timer);
/* From now on it does not keep the loop alive. */
void timer_unref(struct timer *timer);
void timer_free(struct timer *timer);
