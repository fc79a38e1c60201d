/* sink: rabbitmq. Each record is a persistent, mandatory message that the broker confirms. */
#pragma once

#include "publisher/sink/destination.h"
#include "publisher/sink/examination.h"

struct destination *rabbitmq_open(const struct destination_setup *setup, struct error *error);
examine_fn rabbitmq_examine;
