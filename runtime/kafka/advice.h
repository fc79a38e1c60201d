/* What to do about a broker that refuses how pgcrier produces. Pure logic. */
#pragma once

#include "runtime/error.h"

/* Adds the fix to the message, which `status` shows, if that tells of a refusal of compression or
 * of idempotence. It goes by librdkafka's words, since it passes some refusals on only as text. */
void kafka_advise(struct error *error);
