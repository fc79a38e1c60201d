/* sink: nats. Each record is a message that a JetStream stream acknowledges. */
#pragma once

#include "publisher/sink/destination.h"
#include "publisher/sink/examination.h"

struct destination *nats_open(const struct destination_setup *setup, struct error *error);
examine_fn nats_examine;
