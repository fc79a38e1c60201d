#include "runtime/job.h"

#include "runtime/memory.h"

#include <stdio.h>

struct job {
    uv_async_t finished;
    uv_thread_t thread;
    callback_fn *work;
    callback_fn *done;
    void *data;
};

static void run(void *data)
{
    struct job *job = data;
    job->work(job->data);
    uv_async_send(&job->finished);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void on_finished(uv_async_t *handle)
{
    struct job *job = handle->data;
    uv_thread_join(&job->thread);
    uv_close((uv_handle_t *)handle, on_closed);
    job->done(job->data);
}

void job_start(uv_loop_t *loop, callback_fn *work, callback_fn *done, void *data)
{
    struct job *job = memory_zeroed(1, sizeof *job);
    *job = (struct job){.work = work, .done = done, .data = data};
    job->finished.data = job;
    if (uv_async_init(loop, &job->finished, on_finished) != 0 ||
        uv_thread_create(&job->thread, run, job) != 0) {
        fputs("pgcrier: cannot start a thread\n", stderr);
        abort();
    }
}
