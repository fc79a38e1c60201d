/* Kafka as a sink. The outboxes share one producer. An outbox gets one of its own for transactions,
 * and for a while after the broker has refused one of its records. */
#pragma once

#include "publisher/sink/destination.h"

struct destination *kafka_open(const struct destination_setup *setup, struct error *error);
