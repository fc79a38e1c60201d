/* What an outbox's sink demands of its other settings. */
#pragma once

#include "runtime/error.h"
#include "schema/outbox.h"

/* Each is an option_spec's `check`. No error quotes a URL, which may hold a secret. */
bool check_webhook_url(const char *key, const char *value, struct error *error);
bool check_nats_url(const char *key, const char *value, struct error *error);
bool check_rabbitmq_url(const char *key, const char *value, struct error *error);
bool check_exchange(const char *key, const char *value, struct error *error);

/* Once the options have been assigned, and the topic is known. */
bool sink_settings_complete(struct outbox_settings *outbox, struct error *error);
/* Whether the outbox's sink allows that topic, which was given as `setting`. */
bool sink_settings_check_topic(const struct outbox_settings *outbox, const char *setting,
                               const char *topic, struct error *error);
