#include "consumer/target.h"

#include "runtime/pg/quote.h"

void target_add(const struct target *target, struct pg_request *request, const char *pattern)
{
    char *sql = quote_fill(pattern, &target->sql);
    pg_request_add(request, sql, PG_PREPARED);
    free(sql);
}
