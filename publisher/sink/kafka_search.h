/* Looking for events among the committed records of a topic. Loop thread only. */
#pragma once

#include "publisher/core/sink.h"
#include "runtime/kafka/client.h"
#include "schema/declared.h"

/* `result` is a copy of the search, filled in. Not called if the client is closed first. */
typedef void kafka_search_fn(void *data, const struct error *error,
                             const struct sink_search *result);

/* It reads through a consumer of its own, in a `group` that it never joins. */
void kafka_search(struct kafka_client *client, const struct surroundings *surroundings,
                  const char *group, const struct sink_search *search, kafka_search_fn *done,
                  void *data);
