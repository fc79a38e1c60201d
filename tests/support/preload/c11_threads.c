/* librdkafka uses C11's threads, which ThreadSanitizer cannot see in glibc. Linked into a program,
 * this sends them through pthreads, whose types they share. */
#pragma GCC visibility push(default)

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <threads.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
const char *__tsan_default_options(void);

/* The libraries' own atomics are not instrumented, so what they do cannot be judged. */
const char *__tsan_default_options(void)
{
    return "ignore_noninstrumented_modules=1:detect_deadlocks=0";
}

struct start {
    thrd_start_t run;
    void *data;
};

static void *begin(void *data)
{
    struct start start = *(struct start *)data;
    free(data);
    return (void *)(intptr_t)start.run(start.data);
}

static int outcome(int error)
{
    return error == 0 ? thrd_success : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

int thrd_create(thrd_t *thread, thrd_start_t run, void *data)
{
    struct start *start = malloc(sizeof *start);
    *start = (struct start){run, data};
    return outcome(pthread_create(thread, NULL, begin, start));
}

int thrd_join(thrd_t thread, int *result)
{
    void *returned = NULL;
    int error = pthread_join(thread, &returned);
    if (result)
        *result = (int)(intptr_t)returned;
    return outcome(error);
}

int thrd_detach(thrd_t thread)
{
    return outcome(pthread_detach(thread));
}

int mtx_lock(mtx_t *mutex)
{
    return outcome(pthread_mutex_lock((void *)mutex));
}

int mtx_unlock(mtx_t *mutex)
{
    return outcome(pthread_mutex_unlock((void *)mutex));
}

int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    return outcome(pthread_cond_wait((void *)condition, (void *)mutex));
}

int cnd_timedwait(cnd_t *restrict condition, mtx_t *restrict mutex,
                  const struct timespec *restrict until)
{
    return outcome(pthread_cond_timedwait((void *)condition, (void *)mutex, until));
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
