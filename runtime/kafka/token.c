#include "runtime/kafka/token.h"

#include "runtime/secret.h"

#include <time.h>

/* The token's own expiry is the broker's business; this only sets how often the file is read. */
#define FILE_LIFE_MS 60000

static void renew(rd_kafka_t *handle, const char *config, void *opaque)
{
    (void)config;
    const struct kafka_origin *origin = opaque;
    const struct kafka_settings *settings = origin->settings;
    struct error error;
    uint64_t life_ms = FILE_LIFE_MS;
    char *token = settings->token ? credential_get(settings->token, origin->log, &life_ms, &error)
                                  : secret_read(settings->token_file, origin->log, &error);
    /* A login that begins just before the renewal must still have time to end. */
    life_ms -= settings->token ? life_ms / 4 : 0;
    struct list extensions = {0};
    kafka_settings_extensions(settings, &extensions);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t expiry = now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000 + (int64_t)life_ms;
    if (!token || rd_kafka_oauthbearer_set_token(handle, token, expiry, "pgcrier",
                                                 (const char **)extensions.items, extensions.count,
                                                 error.message, sizeof error.message))
        rd_kafka_oauthbearer_set_token_failure(handle, error.message);
    list_free(&extensions);
    free(token);
}

void kafka_token_configure(const struct kafka_settings *settings, rd_kafka_conf_t *conf)
{
    if (!kafka_settings_have_token(settings))
        return;
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, renew);
    rd_kafka_conf_enable_sasl_queue(conf, 1);
}

void kafka_token_start(const struct kafka_settings *settings, rd_kafka_t *handle)
{
    /* It fails only where another mechanism is chosen, which asks for no token. */
    if (kafka_settings_have_token(settings))
        rd_kafka_error_destroy(rd_kafka_sasl_background_callbacks_enable(handle));
}
