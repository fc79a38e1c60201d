/* The destinations of one process: one for each kind of sink that its outboxes use. A new kind is
 * a file of its own, a row in sink.c, and one in schema/sink.c. Loop thread only. */
#pragma once

#include "publisher/sink/destination.h"
#include "publisher/sink/examination.h"

struct sinks {
    struct destination *kinds[SINK_KINDS]; /* NULL for those that no outbox uses. */
    size_t attached[SINK_KINDS];
};

enum sink_reach { SINK_OFF, SINK_UP, SINK_DOWN };

/* Starts connecting. False, with nothing left to free, if settings are refused. */
bool sinks_open(struct sinks *sinks, const struct destination_setup *setup, struct error *error);
/* Opens the kinds that those outboxes use, if they are not open, and vets the outboxes' files. */
bool sinks_prepare(struct sinks *sinks, const struct destination_setup *setup,
                   const struct declared *declared, struct error *error);
/* As the destination's attach(), detach() and reread(). */
struct sink *sinks_attach(struct sinks *sinks, const struct outbox_settings *outbox,
                          callback_fn *changed, void *data);
void sinks_detach(struct sinks *sinks, const struct outbox_settings *outbox, struct sink *sink);
void sinks_reread(struct sinks *sinks);
/* Closes the kinds that have no sink attached, and that none of those outboxes uses. */
void sinks_prune(struct sinks *sinks, const struct declared *declared);
/* SINK_OFF if that kind is not in use, or has no servers. */
enum sink_reach sinks_reach(const struct sinks *sinks, enum sink_kind kind);
/* No record may be unresolved, and no call open. */
void sinks_free(struct sinks *sinks);

/* Whether the build has that kind's library. */
bool sinks_include(enum sink_kind kind);
/* It finds nothing for Kafka, which has checks of its own, or for a sink without servers. */
examine_fn sinks_examine;
