#include "publisher/sink/order/lanes.h"

#include "runtime/text.h"

#define IDENTITY_SIZE offsetof(struct lane, waiting)

struct lane *lanes_get(struct lanes *lanes, struct route *route, struct slice key, bool *is_new)
{
    uint64_t hash = key.data ? text_hash((uintptr_t)route, key) | UINT64_C(1) << 63 : 0;
    unsigned bucket = (unsigned)(hash ^ hash >> 32);
    struct lane wanted = {route, hash};
    struct lane *lane = NULL;
    if (hash)
        HASH_FIND_BYHASHVALUE(hh, lanes->index, &wanted, IDENTITY_SIZE, bucket, lane);
    *is_new = !lane;
    if (lane)
        return lane;
    lane = lanes->spare ? lanes->spare : memory_zeroed(1, sizeof *lane);
    lanes->spare = lane->next;
    *lane = wanted;
    route->lanes++;
    if (hash)
        HASH_ADD_BYHASHVALUE(hh, lanes->index, route, IDENTITY_SIZE, bucket, lane);
    return lane;
}

void lanes_remove(struct lanes *lanes, struct lane *lane)
{
    if (lane->hash)
        HASH_DEL(lanes->index, lane); // NOLINT(clang-analyzer-core.NullDereference): it is in there
    lane->route->lanes--;
    lane->next = lanes->spare;
    lanes->spare = lane;
}

void lanes_free(struct lanes *lanes)
{
    for (struct lane *lane = lanes->spare, *next; lane; lane = next) {
        next = lane->next;
        free(lane);
    }
}
