/* Loaded into pgcrier, it moves the time of day by CLOCK_ERROR seconds. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

static long error;

__attribute__((constructor)) static void read_error(void)
{
    const char *seconds = getenv("CLOCK_ERROR");
    error = seconds ? strtol(seconds, NULL, 10) : 0;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int status = (int)syscall(SYS_clock_gettime, clock_id, tp);
    tp->tv_sec += clock_id == CLOCK_REALTIME ? error : 0;
    return status;
}

time_t time(time_t *timer)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (timer)
        *timer = now.tv_sec;
    return now.tv_sec;
}

int gettimeofday(struct timeval *restrict tv, void *restrict tz)
{
    int status = (int)syscall(SYS_gettimeofday, tv, tz);
    tv->tv_sec += error;
    return status;
}

int timespec_get(struct timespec *ts, int base)
{
    clock_gettime(CLOCK_REALTIME, ts);
    return base;
}

/* The kernel has the right time, so deadlines by the time of day are moved back. */
int pthread_cond_timedwait(pthread_cond_t *restrict cond, pthread_mutex_t *restrict mutex,
                           const struct timespec *restrict abstime)
{
    if (abstime->tv_sec < 1000000000)
        return pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, abstime);
    return pthread_cond_clockwait(cond, mutex, CLOCK_REALTIME,
                                  &(struct timespec){abstime->tv_sec - error, abstime->tv_nsec});
}

int cnd_timedwait(cnd_t *restrict cond, mtx_t *restrict mutex,
                  const struct timespec *restrict time_point)
{
    return pthread_cond_timedwait((void *)cond, (void *)mutex, time_point) == ETIMEDOUT
               ? thrd_timedout
               : thrd_success;
}
