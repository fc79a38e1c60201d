#include "schema/ledger.h"

#include "schema/sql.h"

const char *const LEDGER_STEPS[] = {sql_version_1_leases,    sql_version_2_failures,
                                    sql_version_3_capture,   sql_version_4_feeds,
                                    sql_version_5_schedules, sql_version_6_schedule_batches};
const int LEDGER_VERSION = COUNT_OF(LEDGER_STEPS);

/* A function in plain SQL comes after those that it calls. */
const char *const LEDGER_FUNCTIONS[] = {
    sql_function_ring,
    sql_function_bytes,
    sql_function_fill,
    sql_function_expand,
    sql_function_is_alive,
    sql_function_portable_type,
    sql_function_portable_types,
    sql_function_register,
    sql_function_is_gone,
    sql_function_is_vacant,
    sql_function_heartbeat,
    sql_function_acquire,
    sql_function_fence,
    sql_function_release,
    sql_function_column_hash,
    sql_function_backlog,
    sql_function_wake,
    sql_function_fail,
    sql_function_tidy,
    sql_function_retry,
    sql_function_discard,
    sql_function_rows,
    sql_function_status,
    sql_function_failures,
    sql_function_pause,
    sql_function_resume,
    sql_function_as_bytea,
    sql_function_as_time,
    sql_function_entity_id_sql,
    sql_function_record,
    sql_function_capture_columns,
    sql_function_capture_sql,
    sql_function_capture_install,
    sql_function_snapshot,
    sql_function_refuse,
    sql_function_try_jsonb,
    sql_function_feed_register,
    sql_function_feed_beat,
    sql_function_feed_status,
    sql_function_inbox_expand,
    sql_function_inbox_claim,
    sql_function_inbox_change,
    sql_function_inbox_renew,
    sql_function_inbox_complete,
    sql_function_inbox_retry,
    sql_function_inbox_dead,
    sql_function_inbox_release,
    sql_function_inbox_list_dead,
    sql_function_inbox_revive,
    sql_function_mirror_grow,
    sql_function_mirror_apply,
    sql_function_cron_parse,
    sql_function_cron_next,
    sql_function_schedule_emit,
    sql_function_schedule_advance,
    sql_function_schedule_add,
    sql_function_schedule_remove,
    sql_function_schedule_list,
    sql_function_schedule_fire,
    NULL,
};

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
