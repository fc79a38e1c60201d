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

bool outbox_is_typed(const struct outbox_settings *outbox)
{
    return outbox->format == FORMAT_DEBEZIUM || outbox->encoding != ENCODING_JSON;
}

bool outbox_uses_registry(const struct outbox_settings *outbox)
{
    return outbox->encoding == ENCODING_AVRO || outbox->encoding == ENCODING_PROTOBUF;
}

bool outbox_may_send_tombstones(const struct outbox_settings *outbox)
{
    if (outbox->sink != SINK_KAFKA && outbox->sink != SINK_STDOUT)
        return false;
    return outbox->tombstones == TOMBSTONES_AUTO ? outbox->entity.capture.name != NULL
                                                 : outbox->tombstones == TOMBSTONES_ALWAYS;
}
