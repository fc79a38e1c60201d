/* Reads the configuration of topics. It blocks, and any thread may call. */
#pragma once

#include "runtime/kafka/description.h"

#include <librdkafka/rdkafka.h>

/* Fills in the descriptions with one request to `broker`, which must just have answered a ping. A
 * topic whose configuration may not be read is left as it is. Returns an error only if the broker
 * did not answer. */
rd_kafka_resp_err_t kafka_topic_config_read(rd_kafka_t *handle, int32_t broker,
                                            struct kafka_description **topics, size_t count,
                                            int timeout_ms);
