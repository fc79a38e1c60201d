#include "runtime/invariant.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void invariant_failed(const char *condition, const char *file, int line)
{
    alarm(2); /* This ends the process if nobody reads standard error. */
    fprintf(stderr, "pgcrier: %s:%d: broken invariant: %s\n", file, line, condition);
    abort();
}
