/* SIGHUP as an event on the loop. Every thread keeps the signal blocked for good, so there is no
 * moment, from reading the settings to the exit, at which it would end the process. */
#pragma once

#include "runtime/timer.h"

struct hangup;

/* Call it before any thread is started. A signal that comes from then on waits to be heard. */
void hangup_block(void);
struct hangup *hangup_listen(uv_loop_t *loop, callback_fn *heard, void *data);
void hangup_free(struct hangup *hangup);
