/* An outlet whose connection is a wire. It keeps the messages in flight, and their deadlines. */
#pragma once

#include "publisher/sink/link/wire.h"
#include "publisher/sink/outlet.h"

struct destination *links_open(enum sink_kind kind, const struct wire_protocol *protocol,
                               const struct destination_setup *setup, struct error *error);
