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

bool sinks_prepare(struct sinks *sinks, const struct destination_setup *setup,
                   const struct declared *declared, struct error *error)
{
    for (size_t i = 0; i < declared->outbox_count; i++) {
        const struct outbox_settings *outbox = &declared->outboxes[i];
        if (!sinks->kinds[outbox->sink])
            sinks->kinds[outbox->sink] = KINDS[outbox->sink].open(setup, error);
        struct destination *destination = sinks->kinds[outbox->sink];
        if (!destination || (destination->vet && !destination->vet(destination, outbox, error)))
            return false;
    }
    return true;
}

bool sinks_open(struct sinks *sinks, const struct destination_setup *setup, struct error *error)
{
    *sinks = (struct sinks){0};
    if (sinks_prepare(sinks, setup, setup->surroundings->declared, error))
        return true;
    sinks_free(sinks);
    return false;
}

struct sink *sinks_attach(struct sinks *sinks, const struct outbox_settings *outbox,
                          callback_fn *changed, void *data)
{
    struct destination *destination = sinks->kinds[outbox->sink];
    sinks->attached[outbox->sink]++;
    return destination->attach(destination, outbox, changed, data);
}

void sinks_detach(struct sinks *sinks, const struct outbox_settings *outbox, struct sink *sink)
{
    struct destination *destination = sinks->kinds[outbox->sink];
    sinks->attached[outbox->sink]--;
    if (destination->detach)
        destination->detach(destination, sink);
}

void sinks_reread(struct sinks *sinks)
{
    for (int kind = 0; kind < SINK_KINDS; kind++)
        if (sinks->kinds[kind] && sinks->kinds[kind]->reread)
            sinks->kinds[kind]->reread(sinks->kinds[kind]);
}

void sinks_prune(struct sinks *sinks, const struct declared *declared)
{
    for (int kind = 0; kind < SINK_KINDS; kind++) {
        if (!sinks->kinds[kind] || sinks->attached[kind] ||
            declared_uses_sink(declared, (enum sink_kind)kind))
            continue;
        sinks->kinds[kind]->free(sinks->kinds[kind]);
        sinks->kinds[kind] = NULL;
    }
}

enum sink_reach sinks_reach(const struct sinks *sinks, enum sink_kind kind)
{
    const struct destination *destination = sinks->kinds[kind];
    if (!sinks->attached[kind] || !destination->is_reachable)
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
