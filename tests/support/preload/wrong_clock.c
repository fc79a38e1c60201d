/* Loaded into pgcrier, it moves the time of day by CLOCK_ERROR seconds. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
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
