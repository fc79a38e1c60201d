/* What `check` asks of NATS: whether a stream takes each subject, and keeps what it takes. */
#include "publisher/sink/nats/connection.h"
#include "publisher/sink/nats/nats.h"
#include "runtime/text.h"

#define ANSWER_MS 2000

static struct slice body_of(natsMsg *answer)
{
    return (struct slice){natsMsg_GetData(answer), (size_t)natsMsg_GetDataLength(answer)};
}

/* The name of the stream's first limit on its size, or NULL. */
static const char *limit_of(struct slice config)
{
    static const char *const LIMITS[] = {"\"max_msgs\"", "\"max_bytes\"",
                                         "\"max_msgs_per_subject\""};
    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        struct slice value = nats_member(config, LIMITS[i]);
        if (value.data && strtoll(value.data, NULL, 10) > 0)
            return LIMITS[i];
    }
    return NULL;
}

static void examine_stream(natsConnection *connection, const char *name, struct error *finding)
{
    char *subject = memory_format("$JS.API.STREAM.INFO.%s", name);
    natsMsg *answer = NULL;
    natsConnection_RequestString(&answer, connection, subject, "", ANSWER_MS);
    struct slice config = nats_member(body_of(answer), "\"config\"");
    if (!config.data) {
        error_set(finding, ERROR_TRANSIENT, "stream %s takes it, but does not tell its limits",
                  name);
        error_hint(finding, "allow the user to publish to %s", subject);
    } else if (limit_of(config) && !slice_is(nats_member(config, "\"discard\""), "\"new\"")) {
        error_set(finding, ERROR_TRANSIENT,
                  "stream %s drops its oldest messages, read or not, once it reaches its %s", name,
                  limit_of(config));
        error_hint(finding, "give the stream discard: new, so that rows wait while it is full");
    } else if (slice_is(nats_member(config, "\"storage\""), "\"memory\"")) {
        error_set(finding, ERROR_TRANSIENT,
                  "stream %s keeps its messages in memory, and loses them with its servers", name);
        error_hint(finding, "use a stream with storage: file");
    } else {
        error_set(finding, ERROR_NONE, "stream %s takes it", name);
    }
    natsMsg_Destroy(answer);
    free(subject);
}

static void examine_subject(natsConnection *connection, const char *subject, struct error *finding)
{
    struct buffer question = {0};
    buffer_add_text(&question, "{\"subject\":");
    text_add_json(&question, slice_of(subject));
    buffer_add_char(&question, '}');
    natsMsg *answer = NULL;
    natsStatus status = natsConnection_RequestString(&answer, connection, "$JS.API.STREAM.NAMES",
                                                     buffer_text(&question), ANSWER_MS);
    struct slice streams = nats_member(body_of(answer), "\"streams\"");
    const char *quote = streams.data ? memchr(streams.data, '"', streams.size) : NULL;
    if (status == NATS_NO_RESPONDERS || nats_member(body_of(answer), "\"error\"").data) {
        error_set(finding, ERROR_FATAL, "JetStream is not available to this account");
        error_hint(finding, "enable JetStream on the server, and for the account");
    } else if (status != NATS_OK) {
        error_set(finding, ERROR_TRANSIENT, "cannot find out whether a stream takes it");
        error_hint(finding, "allow the user to publish to $JS.API.STREAM.NAMES");
    } else if (!quote) {
        error_set(finding, ERROR_FATAL, NATS_NO_STREAM);
        error_hint(finding, "create a stream whose subjects include it");
    } else {
        char *name = memory_copy(quote + 1, strcspn(quote + 1, "\" \t\r\n"));
        examine_stream(connection, name, finding);
        free(name);
    }
    error_wrap(finding, "subject %s", subject);
    natsMsg_Destroy(answer);
    buffer_free(&question);
}

void nats_examine(const struct examination *examination)
{
    struct error finding;
    natsConnection *connection =
        nats_connect(&examination->outbox->endpoint, examination->log, NULL, &finding);
    if (connection)
        error_set(&finding, ERROR_NONE, "NATS answers, with a max_payload of %" PRId64 " bytes",
                  natsConnection_GetMaxPayload(connection));
    examination->found(examination->data, &finding);
    for (size_t i = 0; connection && i < examination->topics->count; i++) {
        examine_subject(connection, examination->topics->items[i], &finding);
        examination->found(examination->data, &finding);
    }
    natsConnection_Destroy(connection);
}
