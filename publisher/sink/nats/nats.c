/* A publish to JetStream is a request, which the stream answers. The library's own asynchronous
 * form of it blocks when many are open, and keeps a copy and a timer for each. So each message here
 * names a reply subject that ends in its tag, and one subscription hears all the answers. */
#include "publisher/sink/nats/nats.h"

#include "publisher/sink/link/link.h"
#include "publisher/sink/message.h"
#include "publisher/sink/nats/connection.h"
#include "runtime/json.h"
#include "runtime/text.h"

#include <inttypes.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#define MOST_HEADER_BYTES 65000
#define DENIED "Permissions Violation for Publish to \""
#define ID_HEADER "Nats-Msg-Id"

/* JetStream's numbers for a message, and for its headers, beyond the stream's limit. */
enum { ERROR_CODE_TOO_LARGE = 10054, ERROR_CODE_HEADERS_TOO_LARGE = 10097 };

struct session {
    struct wire *wire;
    const struct wire_setup *setup;
    natsConnection *connection;
    natsSubscription *answers;
    natsInbox *inbox;
    sem_t ended; /* Each of the library's threads posts it after its last call to us. */
    atomic_bool is_closed;
    struct message_headers headers;
    struct buffer text, value;
};

static void take_refusal(struct wire *wire, uint64_t tag, struct slice error)
{
    struct slice code = nats_member(error, "\"err_code\"");
    struct slice description = nats_member(error, "\"description\"");
    long number = code.data ? strtol(code.data, NULL, 10) : 0;
    struct buffer reason = {0};
    buffer_format(&reason, "JetStream has answered with error %ld ", number);
    description.size = description.size < 200 ? description.size : 200;
    text_add_printable(&reason, description);
    wire_answer(wire, tag,
                number == ERROR_CODE_TOO_LARGE || number == ERROR_CODE_HEADERS_TOO_LARGE
                    ? PARCEL_REFUSED
                    : PARCEL_UNWANTED,
                buffer_text(&reason));
    buffer_free(&reason);
}

/* Any subscriber may answer, so only what looks like a stream's acknowledgement counts. */
static void on_answer(natsConnection *connection, natsSubscription *subscription, natsMsg *answer,
                      void *data)
{
    struct wire *wire = ((struct session *)data)->wire;
    (void)connection;
    (void)subscription;
    uint64_t tag = strtoull(strrchr(natsMsg_GetSubject(answer), '.') + 1, NULL, 10);
    struct json_members members = {
        .rest = {natsMsg_GetData(answer), (size_t)natsMsg_GetDataLength(answer)}};
    struct slice error = {0};
    bool has_stream = false;
    bool has_place = false;
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        has_stream = has_stream || slice_is(name, "\"stream\"");
        has_place =
            has_place || (slice_is(name, "\"seq\"") && *value.data >= '1' && *value.data <= '9');
        error = slice_is(name, "\"error\"") ? value : error;
    }
    if (nats_member(error, "\"err_code\"").data)
        take_refusal(wire, tag, error);
    else if (has_stream && has_place)
        wire_answer(wire, tag, PARCEL_DELIVERED, NULL);
    else if (natsMsg_IsNoResponders(answer))
        wire_answer(wire, tag, PARCEL_UNROUTABLE, NATS_NO_STREAM);
    natsMsg_Destroy(answer);
}

static void on_complaint(natsConnection *connection, natsSubscription *subscription,
                         natsStatus status, void *data)
{
    (void)subscription;
    (void)status;
    struct session *session = data;
    char complaint[512];
    nats_read_complaint(connection, complaint, sizeof complaint);
    const char *subject = strstr(complaint, DENIED);
    const char *end = subject ? strrchr(complaint, '"') : NULL;
    if (subject && end >= (subject += strlen(DENIED)))
        wire_answer_topic(session->wire, (struct slice){subject, (size_t)(end - subject)},
                          PARCEL_UNROUTABLE, "NATS does not permit this user to publish there");
}

static void on_closed(natsConnection *connection, void *data)
{
    struct session *session = data;
    (void)connection;
    session->is_closed = true;
    eventfd_write(wire_bell(session->wire), 1);
    sem_post(&session->ended);
}

static void on_unsubscribed(void *data)
{
    sem_post(&((struct session *)data)->ended);
}

/* Headers such as Nats-Rollup are orders to the stream. */
static bool is_reserved(const struct outbox_settings *outbox, struct slice name)
{
    (void)outbox;
    return message_name_starts(name, "nats-");
}

/* Servers such as 2.9 look only at the first place where the id's name stands, also inside another
 * header, and then find no id. This gives the text with another spelling for that name. */
static const char *respelled(struct buffer *out, const char *text, const char *spelling)
{
    out->size = 0;
    const char *rest = text;
    for (const char *found; (found = strstr(rest, ID_HEADER)); rest = found + strlen(ID_HEADER)) {
        buffer_add(out, rest, (size_t)(found - rest));
        buffer_add_text(out, spelling);
    }
    if (rest == text)
        return text;
    buffer_add_text(out, rest);
    return buffer_text(out);
}

/* A replay is meant to arrive, so its ids differ from those that the stream remembers. */
static natsStatus add_headers(struct session *session, natsMsg *message,
                              const struct record *record)
{
    struct message_headers *headers = &session->headers;
    session->text.size = 0;
    message_add_id(&session->text, session->setup->outbox, record);
    if (session->setup->replay)
        buffer_format(&session->text, "_replay_%" PRIx64, session->setup->replay);
    natsStatus status = natsMsgHeader_Add(message, ID_HEADER, buffer_text(&session->text));
    size_t bytes = 0;
    for (message_headers_begin(headers, record);
         status == NATS_OK && message_headers_next(headers);) {
        const char *name = respelled(&session->text, headers->name.data, "nats-msg-id");
        const char *value = respelled(&session->value, headers->value.data, "Nats%2DMsg-Id");
        bytes += strlen(name) + strlen(value) + strlen(": \r\n");
        status =
            bytes > MOST_HEADER_BYTES ? NATS_MAX_PAYLOAD : natsMsgHeader_Add(message, name, value);
    }
    return status;
}

static natsStatus publish(struct session *session, uint64_t tag, const struct record *record)
{
    natsMsg *message = NULL;
    session->text.size = 0;
    buffer_add_text(&session->text, session->inbox);
    buffer_add_char(&session->text, '.');
    buffer_add_integer(&session->text, (int64_t)tag);
    natsStatus status = natsMsg_Create(&message, record->topic, buffer_text(&session->text),
                                       record->value.data, (int)record->value.size);
    status = status == NATS_OK ? add_headers(session, message, record) : status;
    status = status == NATS_OK ? natsConnection_PublishMsg(session->connection, message) : status;
    natsMsg_Destroy(message);
    if (status != NATS_MAX_PAYLOAD)
        return status;
    char reason[160];
    snprintf(reason, sizeof reason,
             "it is larger than the server's max_payload of %" PRId64
             " bytes, or its headers than 65,000",
             natsConnection_GetMaxPayload(session->connection));
    wire_answer(session->wire, tag, PARCEL_REFUSED, reason);
    return NATS_OK;
}

/* Without this, the library would keep each message for a millisecond. It also waits for the server
 * to answer a ping, which must not keep the next messages for a whole round trip. */
static natsStatus flush(natsConnection *connection)
{
    natsStatus status = natsConnection_FlushTimeout(connection, 1);
    return status == NATS_TIMEOUT ? NATS_OK : status;
}

static natsStatus serve(struct session *session)
{
    struct buffer messages = {0};
    natsStatus status = NATS_OK;
    while (status == NATS_OK && wire_take(session->wire, &messages)) {
        struct slice rest = {messages.data, messages.size};
        struct record record;
        for (uint64_t tag; status == NATS_OK && wire_next(&rest, &tag, &record);)
            status = publish(session, tag, &record);
        if (session->is_closed)
            status = NATS_CONNECTION_CLOSED;
        else if (status == NATS_OK && messages.size)
            status = flush(session->connection);
        else if (status == NATS_OK)
            poll(&(struct pollfd){wire_bell(session->wire), POLLIN}, 1, -1);
    }
    buffer_free(&messages);
    return status;
}

static natsStatus subscribe(struct session *session, int *threads)
{
    natsStatus status = natsInbox_Create(&session->inbox);
    char *subject = memory_format("%s.*", status == NATS_OK ? session->inbox : "");
    if (status == NATS_OK)
        status = natsConnection_Subscribe(&session->answers, session->connection, subject,
                                          on_answer, session);
    free(subject);
    if (status == NATS_OK)
        status = natsSubscription_SetOnCompleteCB(session->answers, on_unsubscribed, session);
    *threads += status == NATS_OK;
    status = status == NATS_OK ? natsConnection_FlushTimeout(session->connection, NATS_PATIENCE_MS)
                               : status;
    char complaint[512];
    return status == NATS_OK ? nats_read_complaint(session->connection, complaint, sizeof complaint)
                             : status;
}

static void blame(const struct session *session, natsStatus status, struct error *error)
{
    char complaint[512];
    nats_read_complaint(session->connection, complaint, sizeof complaint);
    if (status == NATS_NOT_PERMITTED) {
        error_set(error, ERROR_FATAL, "NATS does not let this user hear acknowledgements");
        error_hint(error, "allow it to subscribe to _INBOX.>");
    } else {
        error_set(error, ERROR_CONNECTION, "the connection to NATS is lost: %s",
                  *complaint && !strstr(complaint, DENIED) ? complaint
                                                           : natsStatus_GetText(status));
    }
}

static void run(struct wire *wire, const struct wire_setup *setup, struct error *error)
{
    static const struct message_style STYLE = {"ce-", true, is_reserved};
    struct session session = {wire, setup, .headers = {&STYLE, setup->outbox}};
    sem_init(&session.ended, 0, 0);
    session.connection =
        nats_connect(&setup->outbox->endpoint, setup->log,
                     &(struct nats_events){on_complaint, on_closed, &session}, error);
    if (session.connection) {
        int threads = 1;
        natsStatus status = subscribe(&session, &threads);
        if (status == NATS_OK) {
            wire_up(wire);
            status = serve(&session);
        }
        blame(&session, status, error);
        natsConnection_Close(session.connection);
        while (threads > 0)
            threads -= sem_wait(&session.ended) == 0;
        natsSubscription_Destroy(session.answers);
        natsConnection_Destroy(session.connection);
        natsInbox_Destroy(session.inbox);
    }
    sem_destroy(&session.ended);
    buffer_free(&session.headers.scratch);
    buffer_free(&session.text);
    buffer_free(&session.value);
    nats_ReleaseThreadMemory();
}

struct destination *nats_open(const struct destination_setup *setup, struct error *error)
{
    static const struct wire_protocol PROTOCOL = {run};
    return links_open(SINK_NATS, &PROTOCOL, setup, error);
}
