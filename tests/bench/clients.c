#include "bench/clients.h"

#include "support/nats_server.h"
#include "support/rabbit.h"

#include "publisher/sink/webhook/signer.h"

#include <curl/curl.h>
#include <time.h>

/* These are pgcrier's defaults. */
#define REQUESTS_IN_FLIGHT 64
#define MESSAGES_IN_FLIGHT 2048

struct poster {
    struct client client;
    CURLM *multi;
    int port;
    struct signer *signer;
    struct buffer timestamp, signature;
    struct post {
        CURL *easy;
        struct curl_slist *headers;
    } posts[REQUESTS_IN_FLIGHT], *idle[REQUESTS_IN_FLIGHT];
    size_t idle_count;
};

static void await_idle(struct poster *poster, size_t count)
{
    for (int left; poster->idle_count < count;) {
        curl_multi_perform(poster->multi, &left);
        for (CURLMsg *ended; (ended = curl_multi_info_read(poster->multi, &left));) {
            long status = 0;
            char *post;
            curl_easy_getinfo(ended->easy_handle, CURLINFO_RESPONSE_CODE, &status);
            curl_easy_getinfo(ended->easy_handle, CURLINFO_PRIVATE, &post);
            require(status == 204, "a request has failed");
            curl_multi_remove_handle(poster->multi, ended->easy_handle);
            poster->idle[poster->idle_count++] = (struct post *)post;
        }
        if (poster->idle_count < count)
            curl_multi_poll(poster->multi, NULL, 0, 1000, NULL);
    }
}

static void post(struct client *client, const struct outgoing *event)
{
    struct poster *poster = (struct poster *)client;
    await_idle(poster, 1);
    struct post *post = poster->idle[--poster->idle_count];
    poster->timestamp.size = poster->signature.size = 0;
    buffer_add_integer(&poster->timestamp, time(NULL));
    signer_sign(poster->signer, &poster->signature, slice_of(event->event_id),
                buffer_slice(&poster->timestamp), event->value);
    const char *const headers[][2] = {{"Authorization", "Bearer " FAR_END_PASSWORD},
                                      {"Content-Type", "application/json"},
                                      {"pgcrier-key", event->key},
                                      {"pgcrier-topic", event->topic},
                                      {"webhook-id", event->event_id},
                                      {"webhook-timestamp", buffer_text(&poster->timestamp)},
                                      {"webhook-signature", buffer_text(&poster->signature)},
                                      {"event_id", event->event_id},
                                      {"sequence", event->sequence}};
    char line[200];
    curl_slist_free_all(post->headers);
    post->headers = NULL;
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        snprintf(line, sizeof line, "%s: %s", headers[i][0], headers[i][1]);
        post->headers = curl_slist_append(post->headers, line);
    }
    snprintf(line, sizeof line, "http://127.0.0.1:%d/hooks/%s", poster->port, event->topic);
    curl_easy_setopt(post->easy, CURLOPT_URL, line);
    curl_easy_setopt(post->easy, CURLOPT_HTTPHEADER, post->headers);
    curl_easy_setopt(post->easy, CURLOPT_POSTFIELDSIZE, (long)event->value.size);
    curl_easy_setopt(post->easy, CURLOPT_POSTFIELDS, event->value.data);
    curl_multi_add_handle(poster->multi, post->easy);
}

static void await_posts(struct client *client)
{
    await_idle((struct poster *)client, REQUESTS_IN_FLIGHT);
}

static void close_poster(struct client *client)
{
    struct poster *poster = (struct poster *)client;
    for (size_t i = 0; i < REQUESTS_IN_FLIGHT; i++) {
        curl_easy_cleanup(poster->posts[i].easy);
        curl_slist_free_all(poster->posts[i].headers);
    }
    curl_multi_cleanup(poster->multi);
    signer_free(poster->signer);
    buffer_free(&poster->timestamp);
    buffer_free(&poster->signature);
    free(poster);
}

static struct client *open_poster(int port)
{
    struct poster *poster = memory_zeroed(1, sizeof *poster);
    *poster = (struct poster){{post, await_posts, close_poster},
                              curl_multi_init(),
                              port,
                              signer_new(CLIENT_SECRET, &(struct error){0})};
    curl_multi_setopt(poster->multi, CURLMOPT_MAXCONNECTS, (long)REQUESTS_IN_FLIGHT);
    for (struct post *each = poster->posts; each < poster->posts + REQUESTS_IN_FLIGHT; each++) {
        each->easy = curl_easy_init();
        curl_easy_setopt(each->easy, CURLOPT_PRIVATE, each);
        curl_easy_setopt(each->easy, CURLOPT_NOSIGNAL, 1L);
        poster->idle[poster->idle_count++] = each;
    }
    return &poster->client;
}

struct streamer {
    struct client client;
    natsConnection *connection;
    jsCtx *streams;
};

static void stream(struct client *client, const struct outgoing *event)
{
    natsMsg *message;
    nats_check(
        natsMsg_Create(&message, event->topic, NULL, event->value.data, (int)event->value.size));
    natsMsgHeader_Add(message, "Nats-Msg-Id", event->event_id);
    natsMsgHeader_Add(message, "pgcrier-key", event->key);
    natsMsgHeader_Add(message, "event_id", event->event_id);
    natsMsgHeader_Add(message, "sequence", event->sequence);
    nats_check(js_PublishMsgAsync(((struct streamer *)client)->streams, &message, NULL));
}

static void await_stream(struct client *client)
{
    nats_check(js_PublishAsyncComplete(((struct streamer *)client)->streams, NULL));
}

static void close_streamer(struct client *client)
{
    jsCtx_Destroy(((struct streamer *)client)->streams);
    natsConnection_Destroy(((struct streamer *)client)->connection);
    free(client);
}

static struct client *open_streamer(struct far_end end, int port)
{
    end.port = port;
    struct streamer streamer = {{stream, await_stream, close_streamer}, nats_server_connect(&end)};
    jsOptions options;
    jsOptions_Init(&options);
    options.PublishAsync.MaxPending = MESSAGES_IN_FLIGHT;
    options.PublishAsync.StallWait = PATIENCE_MS;
    nats_check(natsConnection_JetStream(&streamer.streams, streamer.connection, &options));
    return memory_copy(&streamer, sizeof streamer);
}

struct queuer {
    struct client client;
    amqp_connection_state_t connection;
    uint64_t sent, confirmed;
};

/* One queue confirms in order. */
static void await_confirms(struct queuer *queuer, uint64_t most_open)
{
    while (queuer->sent - queuer->confirmed > most_open) {
        amqp_frame_t frame;
        amqp_maybe_release_buffers(queuer->connection);
        require(amqp_simple_wait_frame(queuer->connection, &frame) == AMQP_STATUS_OK &&
                    frame.payload.method.id == AMQP_BASIC_ACK_METHOD,
                "a message is not confirmed");
        queuer->confirmed = ((amqp_basic_ack_t *)frame.payload.method.decoded)->delivery_tag;
    }
}

static void enqueue(struct client *client, const struct outgoing *event)
{
    struct queuer *queuer = (struct queuer *)client;
    const char *const texts[][2] = {
        {"pgcrier-key", event->key}, {"event_id", event->event_id}, {"sequence", event->sequence}};
    amqp_table_entry_t headers[COUNT_OF(texts)];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        headers[i] = (amqp_table_entry_t){
            amqp_cstring_bytes(texts[i][0]),
            {AMQP_FIELD_KIND_UTF8, .value.bytes = amqp_cstring_bytes(texts[i][1])}};
    amqp_basic_properties_t properties = {
        ._flags = AMQP_BASIC_DELIVERY_MODE_FLAG | AMQP_BASIC_CONTENT_TYPE_FLAG |
                  AMQP_BASIC_MESSAGE_ID_FLAG | AMQP_BASIC_HEADERS_FLAG,
        .delivery_mode = AMQP_DELIVERY_PERSISTENT,
        .content_type = amqp_cstring_bytes("application/json"),
        .message_id = amqp_cstring_bytes(event->event_id),
        .headers = {COUNT_OF(headers), headers}};
    await_confirms(queuer, MESSAGES_IN_FLIGHT - 1);
    require(!amqp_basic_publish(queuer->connection, 1, amqp_cstring_bytes(RABBIT_EXCHANGE),
                                amqp_cstring_bytes(event->topic), true, false, &properties,
                                (amqp_bytes_t){event->value.size, (void *)event->value.data}),
            "cannot publish");
    queuer->sent++;
}

static void await_queue(struct client *client)
{
    await_confirms((struct queuer *)client, 0);
}

static void close_queuer(struct client *client)
{
    amqp_destroy_connection(((struct queuer *)client)->connection);
    free(client);
}

static struct client *open_queuer(struct rabbit rabbit, int port)
{
    rabbit.port = port;
    struct queuer queuer = {{enqueue, await_queue, close_queuer}, rabbit_connect(&rabbit)};
    amqp_confirm_select(queuer.connection, 1);
    return memory_copy(&queuer, sizeof queuer);
}

struct client *client_of(const struct far_end *end, int port)
{
    if (strcmp(end->type->sink, "webhook") == 0)
        return open_poster(port);
    return strcmp(end->type->sink, "nats") == 0 ? open_streamer(*end, port)
                                                : open_queuer(*rabbit_of(end), port);
}
