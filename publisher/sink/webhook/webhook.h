/* sink: webhook. Each record, or each batch of them, is one POST. */
#pragma once

#include "publisher/sink/destination.h"
#include "publisher/sink/examination.h"

struct destination *webhook_open(const struct destination_setup *setup, struct error *error);
examine_fn webhook_examine;
