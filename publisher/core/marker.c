#include "publisher/core/marker.h"

#include <inttypes.h>
#include <stdio.h>

void marker_begin(struct buffer *marker, uint64_t sidecar, int64_t epoch)
{
    buffer_format(marker, "w%016" PRIx64 "-%" PRIx64 " ", sidecar, (uint64_t)epoch);
}

void marker_add_claim(struct buffer *marker, int64_t claim)
{
    buffer_format(marker, "%016" PRIx64 " ", (uint64_t)claim);
}

bool markers_name(const struct pairs *markers, int64_t claim)
{
    char name[MARKER_CLAIM_SIZE + 1];
    snprintf(name, sizeof name, "%016" PRIx64 " ", (uint64_t)claim);
    for (size_t i = 0; i < markers->count; i++)
        if (strstr(markers->items[i].value, name))
            return true;
    return false;
}

bool markers_show_stranger(const struct pairs *markers, const struct pairs *before,
                           uint64_t sidecar)
{
    char own[MARKER_WRITER_SIZE];
    size_t length = (size_t)snprintf(own, sizeof own, "w%016" PRIx64 "-", sidecar);
    for (size_t i = 0; i < markers->count; i++) {
        const struct pair *now = &markers->items[i];
        if (strncmp(now->value, own, length) == 0)
            continue;
        const char *then = pairs_get(before, now->name);
        if (!then || strcmp(then, now->value) != 0)
            return true;
    }
    return false;
}
