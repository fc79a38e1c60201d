/* The broker numbers a channel's messages from 1, and confirms or rejects each. It also confirms a
 * message that no queue took, after returning it. A message that it cannot accept at all closes the
 * channel, which leaves the fate of all unconfirmed ones unknown. */
#include "publisher/sink/rabbitmq/rabbitmq.h"

#include "publisher/sink/link/link.h"
#include "publisher/sink/rabbitmq/properties.h"
#include "runtime/text.h"
#include "runtime/timer.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/time.h>

/* The library sends heartbeats only from inside its calls. */
#define TEND_EVERY_MS 1000
/* The broker's size limit is trusted for this long, since it can be raised. */
#define LIMIT_MEMORY_MS 60000
/* It listens between runs of so many bytes, to hear that it is blocked before a write blocks. */
#define RUN_BYTES 65536
#define TOO_LARGE "is larger than"
#define TOPIC_DENIED "access to topic '"

struct unconfirmed {
    uint64_t tag;         /* The wire's; 0 once it has been answered. */
    uint64_t sequence;    /* A hash of that header, by which a returned message is known. */
    uint64_t routing_key; /* A hash. */
    size_t size;
    bool has_derived_key;
};

struct session {
    struct wire *wire;
    const struct outbox_settings *outbox;
    amqp_connection_state_t connection;
    struct rabbitmq_message message;
    struct buffer ledger; /* An unconfirmed for each number from `first` on. */
    uint64_t first;
    size_t answered;      /* So many at its start are. */
    bool awaits_returned; /* The next header frame is a returned message's. */
    bool is_blocked;
    size_t size_limit;
    uint64_t size_limit_until;
    struct error *error;
};

static struct unconfirmed *ledger(const struct session *session, size_t *count)
{
    *count = session->ledger.size / sizeof(struct unconfirmed);
    return (void *)session->ledger.data;
}

static void answer(struct session *session, struct unconfirmed *entry, enum parcel_fate fate,
                   const char *reason)
{
    if (entry->tag)
        wire_answer(session->wire, entry->tag, fate, reason);
    entry->tag = 0;
}

static void confirm(struct session *session, uint64_t number, bool and_earlier, bool is_taken)
{
    size_t count;
    struct unconfirmed *entries = ledger(session, &count);
    if (number < session->first || number - session->first >= count)
        return;
    size_t last = number - session->first;
    for (size_t i = and_earlier ? session->answered : last; i <= last; i++)
        answer(session, &entries[i], is_taken ? PARCEL_DELIVERED : PARCEL_UNWANTED,
               is_taken ? NULL
                        : "RabbitMQ has rejected a message, as it does when a queue is full");
    while (session->answered < count && !entries[session->answered].tag)
        session->answered++;
    if (session->answered <= count / 2)
        return;
    session->ledger.size = (count - session->answered) * sizeof *entries;
    memmove(entries, entries + session->answered, session->ledger.size);
    session->first += session->answered;
    session->answered = 0;
}

/* A return has no number. Whatever it could be for counts as returned, and so is sent again. */
static void take_return(struct session *session, const amqp_basic_properties_t *properties)
{
    uint64_t sequence = 0;
    for (int i = 0;
         properties->_flags & AMQP_BASIC_HEADERS_FLAG && i < properties->headers.num_entries; i++) {
        const amqp_table_entry_t *header = &properties->headers.entries[i];
        if (header->value.kind == AMQP_FIELD_KIND_UTF8 &&
            slice_is((struct slice){header->key.bytes, header->key.len}, "sequence"))
            sequence = text_hash(
                0, (struct slice){header->value.value.bytes.bytes, header->value.value.bytes.len});
    }
    size_t count;
    struct unconfirmed *entries = ledger(session, &count);
    /* One of RayTree's routing keys may have no queue while the others of its topic do. */
    for (size_t i = session->answered; i < count; i++)
        if (!sequence || entries[i].sequence == sequence)
            answer(session, &entries[i],
                   entries[i].has_derived_key ? PARCEL_FAILED : PARCEL_UNROUTABLE,
                   "RabbitMQ has returned a message as unroutable: no queue is bound for its "
                   "routing key");
}

static bool take_channel_closing(struct session *session, const amqp_method_t *method)
{
    struct error why;
    int code = rabbitmq_explain(method, &why);
    const char *limit = strstr(why.message, TOO_LARGE);
    const char *key = strstr(why.message, TOPIC_DENIED);
    const char *key_end = key ? strstr(key += strlen(TOPIC_DENIED), "' in exchange") : NULL;
    uint64_t denied = key_end ? text_hash(0, (struct slice){key, (size_t)(key_end - key)}) : 0;
    if (limit && !key) {
        session->size_limit = strtoull(limit + strcspn(limit, "0123456789"), NULL, 10);
        session->size_limit_until = timer_now() + LIMIT_MEMORY_MS;
    }
    size_t count;
    struct unconfirmed *entries = ledger(session, &count);
    for (struct unconfirmed *entry = entries; entry < entries + count; entry++) {
        enum parcel_fate fate =
            code == AMQP_PRECONDITION_FAILED ? PARCEL_FAILED : PARCEL_UNROUTABLE;
        if (key_end)
            fate = entry->routing_key == denied ? PARCEL_UNROUTABLE : PARCEL_ABANDONED;
        else if (limit)
            fate = entry->size > session->size_limit ? PARCEL_REFUSED : PARCEL_ABANDONED;
        answer(session, entry, fate, why.message);
    }
    session->ledger.size = session->answered = 0;
    session->first = 1;
    session->awaits_returned = false;
    return rabbitmq_open_channel(session->connection, true, session->error);
}

static void take_blocking(struct session *session, const amqp_connection_blocked_t *blocked)
{
    struct buffer reason = {0};
    buffer_add_text(&reason, "RabbitMQ blocks its publishers: ");
    if (blocked)
        text_add_printable(&reason, (struct slice){blocked->reason.bytes, blocked->reason.len});
    session->is_blocked = blocked;
    wire_throttle(session->wire, blocked ? buffer_text(&reason) : NULL);
    buffer_free(&reason);
}

static bool take_method(struct session *session, const amqp_method_t *method)
{
    const amqp_basic_ack_t *ack = method->decoded;
    const amqp_basic_nack_t *nack = method->decoded;
    switch (method->id) {
    case AMQP_BASIC_ACK_METHOD:
        confirm(session, ack->delivery_tag, ack->multiple, true);
        return true;
    case AMQP_BASIC_NACK_METHOD:
        confirm(session, nack->delivery_tag, nack->multiple, false);
        return true;
    case AMQP_BASIC_RETURN_METHOD:
        session->awaits_returned = true;
        return true;
    case AMQP_CONNECTION_BLOCKED_METHOD:
    case AMQP_CONNECTION_UNBLOCKED_METHOD:
        take_blocking(session,
                      method->id == AMQP_CONNECTION_BLOCKED_METHOD ? method->decoded : NULL);
        return true;
    case AMQP_CHANNEL_CLOSE_METHOD:
        return take_channel_closing(session, method);
    default:
        return !rabbitmq_explain(method, session->error);
    }
}

static bool lose(struct session *session, int status)
{
    return error_set(session->error, ERROR_CONNECTION, "the connection to RabbitMQ is lost: %s",
                     amqp_error_string2(status));
}

/* Takes the frames that have come. */
static bool hear(struct session *session)
{
    for (;;) {
        amqp_frame_t frame;
        amqp_maybe_release_buffers(session->connection);
        int status =
            amqp_simple_wait_frame_noblock(session->connection, &frame, &(struct timeval){0});
        if (status != AMQP_STATUS_OK)
            return status == AMQP_STATUS_TIMEOUT || lose(session, status);
        if (frame.frame_type == AMQP_FRAME_METHOD && !take_method(session, &frame.payload.method))
            return false;
        if (frame.frame_type == AMQP_FRAME_HEADER && session->awaits_returned) {
            session->awaits_returned = false;
            take_return(session, frame.payload.properties.decoded);
        }
    }
}

static bool publish(struct session *session, uint64_t tag, const struct record *record)
{
    struct rabbitmq_message *message = &session->message;
    const char *problem =
        rabbitmq_message_write(message, record, (size_t)amqp_get_frame_max(session->connection));
    if (record->value.size > session->size_limit && timer_now() < session->size_limit_until)
        problem = "it is larger than the broker's max_message_size";
    if (problem) {
        wire_answer(session->wire, tag, PARCEL_REFUSED, problem);
        return true;
    }
    struct slice key = buffer_slice(&message->routing_key);
    struct unconfirmed entry = {tag, text_hash(0, message_header(record, "sequence")),
                                text_hash(0, key), record->value.size, message->has_derived_key};
    buffer_add(&session->ledger, &entry, sizeof entry);
    int status = amqp_basic_publish(session->connection, RABBITMQ_CHANNEL,
                                    amqp_cstring_bytes(rabbitmq_exchange(session->outbox)),
                                    (amqp_bytes_t){key.size, (void *)key.data}, true, false,
                                    &message->properties,
                                    (amqp_bytes_t){record->value.size, (void *)record->value.data});
    return status == AMQP_STATUS_OK || lose(session, status);
}

/* The library writes each frame by itself. Corked, a run goes out in a few packets. */
static bool publish_run(struct session *session, struct slice *rest)
{
    int socket = amqp_get_sockfd(session->connection);
    size_t until = rest->size > RUN_BYTES ? rest->size - RUN_BYTES : 0;
    bool fine = true;
    struct record record;
    setsockopt(socket, IPPROTO_TCP, TCP_CORK, &(int){1}, sizeof(int));
    for (uint64_t tag; fine && rest->size > until && wire_next(rest, &tag, &record);)
        fine = publish(session, tag, &record);
    setsockopt(socket, IPPROTO_TCP, TCP_CORK, &(int){0}, sizeof(int));
    return fine;
}

static void serve(struct session *session)
{
    struct buffer messages = {0};
    struct slice rest = {0};
    while (hear(session)) {
        if (rest.size == 0) {
            if (!wire_take(session->wire, &messages))
                break;
            rest = (struct slice){messages.data, messages.size};
        }
        /* While messages are left, the closing of the wire shows on the socket. */
        struct pollfd events[] = {{amqp_get_sockfd(session->connection),
                                   POLLIN | (rest.size && !session->is_blocked ? POLLOUT : 0)},
                                  {wire_bell(session->wire), POLLIN}};
        poll(events, rest.size ? 1 : 2, TEND_EVERY_MS);
        if (events->revents & POLLOUT && !publish_run(session, &rest))
            break;
    }
    buffer_free(&messages);
}

static void run(struct wire *wire, const struct wire_setup *setup, struct error *error)
{
    struct session session = {wire,
                              setup->outbox,
                              rabbitmq_connect(setup->outbox, setup->log, true, error),
                              {setup->outbox},
                              .first = 1,
                              .error = error};
    if (!session.connection)
        return;
    wire_set_socket(wire, amqp_get_sockfd(session.connection));
    wire_up(wire);
    serve(&session);
    if (error->class == ERROR_NONE) {
        amqp_set_rpc_timeout(session.connection, &(struct timeval){.tv_sec = 1});
        amqp_connection_close(session.connection, AMQP_REPLY_SUCCESS);
    }
    wire_set_socket(wire, -1);
    amqp_destroy_connection(session.connection);
    rabbitmq_message_free(&session.message);
    buffer_free(&session.ledger);
}

struct destination *rabbitmq_open(const struct destination_setup *setup, struct error *error)
{
    static const struct wire_protocol PROTOCOL = {run};
    return links_open(SINK_RABBITMQ, &PROTOCOL, setup, error);
}

/* Only the default exchange shows where it would route, which is to the queue of that name. */
static bool examine_queue(amqp_connection_state_t connection, const char *name,
                          struct error *finding)
{
    if (amqp_queue_declare(connection, RABBITMQ_CHANNEL, amqp_cstring_bytes(name), true, false,
                           false, false, amqp_empty_table)) {
        error_set(finding, ERROR_NONE, "queue %s exists", name);
        return true;
    }
    amqp_rpc_reply_t reply = amqp_get_rpc_reply(connection);
    error_set(finding, ERROR_TRANSIENT, "cannot find out whether queue %s exists", name);
    if (reply.reply_type != AMQP_RESPONSE_SERVER_EXCEPTION)
        return false;
    struct error why;
    if (rabbitmq_explain(&reply.reply, &why) == AMQP_NOT_FOUND) {
        error_set(finding, ERROR_FATAL, "there is no queue %s, so its messages are unroutable",
                  name);
        error_hint(finding, "declare the queue, or set rabbitmq.exchange");
    }
    return rabbitmq_open_channel(connection, true, &why);
}

void rabbitmq_examine(const struct examination *examination)
{
    const char *exchange = rabbitmq_exchange(examination->outbox);
    struct error finding;
    amqp_connection_state_t connection =
        rabbitmq_connect(examination->outbox, examination->log, false, &finding);
    if (connection)
        error_set(&finding, ERROR_NONE, "RabbitMQ accepts the login%s",
                  *exchange ? "; the exchange's bindings show only by publishing" : "");
    examination->found(examination->data, &finding);
    if (!connection)
        return;
    bool is_open = true;
    for (size_t i = 0; is_open && !*exchange && i < examination->topics->count; i++) {
        is_open = examine_queue(connection, examination->topics->items[i], &finding);
        examination->found(examination->data, &finding);
    }
    amqp_connection_close(connection, AMQP_REPLY_SUCCESS);
    amqp_destroy_connection(connection);
}
