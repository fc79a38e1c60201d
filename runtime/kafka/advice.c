#include "runtime/kafka/advice.h"

#include <librdkafka/rdkafka.h>
#include <string.h>

static bool tells_of(const struct error *error, rd_kafka_resp_err_t code)
{
    return strstr(error->message, rd_kafka_err2str(code)) != NULL;
}

static const char *find_fix(const struct error *error)
{
    bool about_id = strstr(error->message, " PID") != NULL;
    if (tells_of(error, RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED))
        return "the broker refuses an idempotent producer: allow Write on the topic and "
               "IdempotentWrite on the cluster, which MSK calls "
               "kafka-cluster:WriteDataIdempotently";
    if (strstr(error->message, "not supported by any of the") ||
        (about_id && (tells_of(error, RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION) ||
                      tells_of(error, RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE) ||
                      tells_of(error, RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT) ||
                      tells_of(error, RD_KAFKA_RESP_ERR_POLICY_VIOLATION) ||
                      tells_of(error, RD_KAFKA_RESP_ERR_INVALID_REQUEST))))
        return strcasestr(error->message, "transaction")
                   ? "the broker has no transactions: set delivery: at-least-once"
                   : "the broker has no idempotent producer, without which retries would reorder "
                     "events: use a cluster or a tier that has one";
    if (tells_of(error, RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE))
        return "the broker refuses this compression: set -X compression.type=none, or gzip";
    /* Some services give this answer for a compression that they lack. */
    if (tells_of(error, RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT))
        return "the broker may refuse this compression: set -X compression.type=none, or gzip; or "
               "else the topic's message format is too old for an idempotent producer";
    return NULL;
}

void kafka_advise(struct error *error)
{
    const char *fix = find_fix(error);
    if (!fix || strstr(error->message, fix))
        return;
    char *message = memory_format("%.*s; %s", (int)(sizeof error->message - strlen(fix) - 3),
                                  error->message, fix);
    snprintf(error->message, sizeof error->message, "%s", message);
    free(message);
}
