#include "publisher/archive/chunks.h"

#include "runtime/backoff.h"
#include "runtime/timer.h"

#include <inttypes.h>

/* Chunks shrink when one has held its locks for longer than this. */
#define LONGEST_HOLD_MS 100
#define WAITS_BEFORE_WARNING 8

void chunks_adapt(struct chunks *chunks, bool got_locks, uint64_t took_ms)
{
    uint64_t size = !got_locks                  ? chunks->size / 4 + 1
                    : took_ms > LONGEST_HOLD_MS ? chunks->size / 2 + 1
                                                : chunks->size * 2;
    chunks->size = size < chunks->most ? size : chunks->most;
}

PGresult *chunks_run(struct chunks *chunks, const char *sql, const char *argument,
                     struct error *error)
{
    for (uint64_t waits = 0;;) {
        chunks->size = chunks->size ? chunks->size : chunks->most;
        char *size = memory_format("%" PRIu64, chunks->size);
        uint64_t began = timer_now();
        PGresult *result = pg_session_query(chunks->session, error, sql, argument ? 2 : 1,
                                            (const char *const[]){size, argument});
        free(size);
        if (result) {
            chunks_adapt(chunks, true, timer_now() - began);
            return result;
        }
        if (error->class != ERROR_TRANSIENT)
            return NULL;
        /* A try that has waited for a lock has kept writers waiting too, so they get a turn. */
        if (chunks->size == 1 || timer_now() - began >= LONGEST_HOLD_MS)
            uv_sleep((unsigned)backoff_brief(++waits, 1000));
        if (waits == WAITS_BEFORE_WARNING)
            log_write(chunks->log, LOG_LEVEL_WARNING, chunks->table,
                      "waiting for a transaction that holds the next row");
        chunks_adapt(chunks, false, 0);
    }
}
