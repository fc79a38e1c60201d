/* All the tables that the settings declare. */
#pragma once

#include "schema/outbox.h"

struct declared {
    struct outbox_settings *outboxes;
    size_t outbox_count;
};
