#include "publisher/sink/sink.h"

#include "publisher/sink/kafka.h"
#include "publisher/sink/stdout.h"

const char *const SINK_NAMES[] = {[SINK_KAFKA] = "kafka", [SINK_STDOUT] = "stdout", NULL};

struct destination *destination_open(enum sink_kind kind, const struct destination_setup *setup,
                                     struct error *error)
{
    static struct destination *(*const OPENERS[])(const struct destination_setup *,
                                                  struct error *) = {
        [SINK_KAFKA] = kafka_open, [SINK_STDOUT] = stdout_open};
    return OPENERS[kind](setup, error);
}
