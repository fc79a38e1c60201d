#include "runtime/timer.h"

#include "runtime/memory.h"

struct timer {
    uv_timer_t handle;
    callback_fn *expired;
    void *data;
    uint64_t when;
};

uint64_t timer_now(void)
{
    return uv_hrtime() / 1000000;
}

struct timer *timer_new(uv_loop_t *loop, callback_fn *expired, void *data)
{
    struct timer *timer = memory_zeroed(1, sizeof *timer);
    *timer = (struct timer){.expired = expired, .data = data, .when = TIMER_NEVER};
    uv_timer_init(loop, &timer->handle);
    timer->handle.data = timer;
    return timer;
}

static void on_expired(uv_timer_t *handle)
{
    struct timer *timer = handle->data;
    /* The loop's clock can be a tick behind timer_now(), which callers compare with. */
    if (timer_now() < timer->when) {
        uv_timer_start(handle, on_expired, 1, 0);
        return;
    }
    timer->when = TIMER_NEVER;
    timer->expired(timer->data);
}

void timer_after(struct timer *timer, uint64_t delay_ms)
{
    timer_at(timer, delay_ms ? timer_now() + delay_ms : 0);
}

void timer_at(struct timer *timer, uint64_t when)
{
    timer->when = when;
    if (when == TIMER_NEVER) {
        uv_timer_stop(&timer->handle);
        return;
    }
    uint64_t now = uv_now(timer->handle.loop);
    uv_timer_start(&timer->handle, on_expired, when > now ? when - now : 0, 0);
}

void timer_by(struct timer *timer, uint64_t when)
{
    if (when < timer->when)
        timer_at(timer, when);
}

uint64_t timer_loop_now(const struct timer *timer)
{
    return uv_now(timer->handle.loop);
}

void timer_unref(struct timer *timer)
{
    uv_unref((uv_handle_t *)&timer->handle);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void timer_free(struct timer *timer)
{
    if (timer)
        uv_close((uv_handle_t *)&timer->handle, on_closed);
}
