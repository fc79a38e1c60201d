/* The encodings, by their setting. */
#pragma once

#include "publisher/encode/typed/writer.h"
#include "schema/outbox.h"

const struct encoding_type *encoding_of(const struct outbox_settings *outbox);
/* The media type of an entity outbox's values. */
const char *encoding_content_type(const struct outbox_settings *outbox);
