#include "runtime/loop.h"

#include <stdio.h>
#include <stdlib.h>

static void check(int status)
{
    if (status != 0) {
        fprintf(stderr, "pgcrier: event loop: %s\n", uv_strerror(status));
        abort();
    }
}

void loop_open(uv_loop_t *loop)
{
    check(uv_loop_init(loop));
}

void loop_close(uv_loop_t *loop)
{
    while (uv_run(loop, UV_RUN_DEFAULT))
        continue; /* an earlier uv_stop() has cut it short */
    check(uv_loop_close(loop));
}
