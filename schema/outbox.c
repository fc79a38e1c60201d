#include "schema/outbox.h"

#include <string.h>

const char *const PAYLOAD_TYPE_NAMES[] = {"json", "jsonb", "text", "bytea", NULL};

char *outbox_stem(const struct outbox_settings *outbox)
{
    const char *name = outbox->table.name;
    size_t length = strlen(name);
    size_t suffix = strlen("_outbox");
    if (length > suffix && strcmp(name + length - suffix, "_outbox") == 0)
        length -= suffix;
    return memory_copy(name, length);
}
