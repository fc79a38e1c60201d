/* A call that blocks, on a thread of its own. libuv's pool is for CPU work only: it has few
 * threads, and exit() waits for them. */
#pragma once

#include "runtime/timer.h"

/* Runs `work` on a new thread, then `done` on the loop, which stays alive until then. */
void job_start(uv_loop_t *loop, callback_fn *work, callback_fn *done, void *data);
