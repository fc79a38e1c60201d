#include "publisher/sink/order/suspects.h"

#include "runtime/memory.h"

#include <uthash.h>

#define MOST_SUSPECTS 20000
#define GRAVE_FAILURES 6

struct suspect {
    uint64_t event;
    uint64_t first_failed_at;
    unsigned failures;
    UT_hash_handle hh;
};

enum suspicion suspects_add(struct suspects *suspects, uint64_t event, uint64_t worked_at,
                            uint64_t now)
{
    struct suspect *suspect;
    HASH_FIND(hh, suspects->index, &event, sizeof event, suspect);
    if (!suspect) {
        if (HASH_COUNT(suspects->index) < MOST_SUSPECTS) {
            suspect = memory_zeroed(1, sizeof *suspect);
        } else {
            suspect = suspects->index;
            HASH_DEL(suspects->index, suspect);
        }
        *suspect = (struct suspect){.event = event, .first_failed_at = now, .failures = 1};
        HASH_ADD(hh, suspects->index, event, sizeof event, suspect);
        return SUSPICION_NONE;
    }
    suspect->failures++;
    if (worked_at <= suspect->first_failed_at)
        return SUSPICION_NONE;
    return suspect->failures < GRAVE_FAILURES ? SUSPICION_SOME : SUSPICION_GRAVE;
}

void suspects_free(struct suspects *suspects)
{
    struct suspect *suspect = suspects->index;
    HASH_CLEAR(hh, suspects->index);
    while (suspect) {
        struct suspect *next = suspect->hh.next;
        free(suspect);
        suspect = next;
    }
}
