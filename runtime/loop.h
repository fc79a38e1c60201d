/* The life of a libuv loop. */
#pragma once

#include <uv.h>

void loop_open(uv_loop_t *loop);
/* Turns the loop until what has been closed is gone, and closes it. Nothing may still be open. */
void loop_close(uv_loop_t *loop);
