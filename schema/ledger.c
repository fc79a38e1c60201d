#include "schema/ledger.h"

#include "schema/sql.h"

const char *const *const LEDGER_STEPS = sql_all_version;
const int LEDGER_VERSION = COUNT_OF(sql_all_version) - 1;
const char *const *const LEDGER_FUNCTIONS = sql_all_function;

bool ledger_check(int found, struct error *error)
{
    if (found > LEDGER_VERSION) {
        error_set(error, ERROR_FATAL,
                  "schema pgcrier is at version %d, and this pgcrier understands versions up to %d",
                  found, LEDGER_VERSION);
        return error_hint(error, "upgrade pgcrier");
    }
    return true;
}
