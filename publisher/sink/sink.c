#include "publisher/sink/sink.h"

#include "publisher/sink/kafka.h"
#include "publisher/sink/nats/nats.h"
#include "publisher/sink/rabbitmq/rabbitmq.h"
#include "publisher/sink/stdout.h"
#include "publisher/sink/webhook/webhook.h"

static const struct {
    struct destination *(*open)(const struct destination_setup *setup, struct error *error);
    examine_fn *examine;
} KINDS[SINK_KINDS] = {
    [SINK_KAFKA] = {kafka_open},
    [SINK_STDOUT] = {stdout_open},
    [SINK_WEBHOOK] = {webhook_open, webhook_examine},
#ifdef WITH_NATS
    [SINK_NATS] = {nats_open, nats_examine},
#endif
#ifdef WITH_RABBITMQ
    [SINK_RABBITMQ] = {rabbitmq_open, rabbitmq_examine},
#endif
};

bool sinks_include(enum sink_kind kind)
{
    return KINDS[kind].open != NULL;
}

void sinks_examine(const struct examination *examination)
{
    if (KINDS[examination->outbox->sink].examine)
        KINDS[examination->outbox->sink].examine(examination);
}

bool sinks_open(struct sinks *sinks, const struct destination_setup *setup, struct error *error)
{
    *sinks = (struct sinks){0};
    for (int kind = 0; kind < SINK_KINDS; kind++) {
        if (!declared_uses_sink(setup->surroundings->declared, (enum sink_kind)kind))
            continue;
        sinks->kinds[kind] = KINDS[kind].open(setup, error);
        if (!sinks->kinds[kind]) {
            sinks_free(sinks);
            return false;
        }
    }
    return true;
}

struct sink *sinks_attach(struct sinks *sinks, const struct outbox_settings *outbox,
                          callback_fn *changed, void *data)
{
    struct destination *destination = sinks->kinds[outbox->sink];
    return destination->attach(destination, outbox, changed, data);
}

enum sink_reach sinks_reach(const struct sinks *sinks, enum sink_kind kind)
{
    const struct destination *destination = sinks->kinds[kind];
    if (!destination || !destination->is_reachable)
        return SINK_OFF;
    return destination->is_reachable(destination) ? SINK_UP : SINK_DOWN;
}

void sinks_free(struct sinks *sinks)
{
    for (int kind = 0; kind < SINK_KINDS; kind++)
        if (sinks->kinds[kind])
            sinks->kinds[kind]->free(sinks->kinds[kind]);
    *sinks = (struct sinks){0};
}
