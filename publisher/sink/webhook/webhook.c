#include "publisher/sink/webhook/webhook.h"

#include "publisher/sink/outlet.h"
#include "publisher/sink/webhook/request.h"
#include "publisher/sink/webhook/signer.h"
#include "publisher/sink/webhook/url.h"
#include "runtime/http_client.h"
#include "runtime/secret.h"

#include <ctype.h>
#include <time.h>
#include <utlist.h>

#define MAX_REPLY 16384
#define BATCH_BYTES (1 << 20)
/* Batches are copies, so they are bounded in bytes as well as by the concurrency. */
#define MOST_COPIED_BYTES (4 << 20)
#define REREAD_MS 1000
#define GONE_WAIT_MS 10000
#define LONGEST_WAIT_MS 3600000

struct credentials {
    struct signer *signer;
    char *authorization;
};

struct webhook {
    struct outlet outlet;
    struct template url;
    struct http_client *client; /* NULL until it first connects. */
    struct credentials credentials;
    struct outage files;
    struct post *posts;
    size_t post_count, copied_bytes;
};

struct post {
    struct webhook *webhook;
    struct record *parcel;
    struct http_transfer *transfer;
    struct webhook_request request;
    struct post *prev, *next;
};

static void credentials_free(struct credentials *credentials)
{
    signer_free(credentials->signer);
    free(credentials->authorization);
    *credentials = (struct credentials){0};
}

static bool read_signer(struct credentials *credentials, const char *file, struct log *log,
                        struct error *error)
{
    char *secrets = secret_read(file, log, error);
    if (!secrets)
        return false;
    credentials->signer = signer_new(secrets, error);
    free(secrets);
    return credentials->signer || error_wrap(error, "%s", file);
}

static bool read_token(struct credentials *credentials, const char *file, struct log *log,
                       struct error *error)
{
    char *token = secret_read(file, log, error);
    if (!token)
        return false;
    bool usable = *token;
    for (const char *c = token; *c; c++)
        usable = usable && !iscntrl((unsigned char)*c);
    credentials->authorization = memory_format("Bearer %s", token);
    free(token);
    return usable || error_set(error, ERROR_SETTINGS, "%s does not hold one line", file);
}

/* On failure it leaves them as they were. */
static bool credentials_read(struct credentials *credentials,
                             const struct endpoint_settings *endpoint, struct log *log,
                             struct error *error)
{
    struct credentials fresh = {0};
    bool fine =
        (!endpoint->secret_file || read_signer(&fresh, endpoint->secret_file, log, error)) &&
        (!endpoint->token_file || read_token(&fresh, endpoint->token_file, log, error));
    credentials_free(fine ? credentials : &fresh);
    if (fine)
        *credentials = fresh;
    return fine;
}

static bool vet(const struct outbox_settings *outbox, struct log *log, struct error *error)
{
    struct credentials credentials = {0};
    bool fine = credentials_read(&credentials, &outbox->endpoint, log, error);
    credentials_free(&credentials);
    return fine;
}

static void reread_credentials(struct webhook *webhook)
{
    struct error error;
    if (timer_now() < webhook->outlet.reread_at)
        return;
    webhook->outlet.reread_at = timer_now() + REREAD_MS;
    if (credentials_read(&webhook->credentials, &webhook->outlet.outbox->endpoint,
                         webhook->files.log, &error)) {
        outage_end(&webhook->files);
    } else {
        error_wrap(&error, "the webhook's earlier secrets stay in use");
        outage_begin(&webhook->files, &error);
    }
}

/* Most statuses from 400 on blame the request. These blame the endpoint, or the settings. */
static bool is_refusal(unsigned status)
{
    static const unsigned OTHERS[] = {401, 402, 403, 404, 405, 406, 407, 408, 410,
                                      411, 415, 421, 423, 424, 425, 426, 428, 429};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        if (status == OTHERS[i])
            return false;
    return status >= 400 && status < 499;
}

static struct parcel_report judge(const struct webhook *webhook, const struct http_reply *reply)
{
    unsigned status = reply->status;
    uint64_t wait =
        reply->retry_after_ms < LONGEST_WAIT_MS ? reply->retry_after_ms : LONGEST_WAIT_MS;
    if (status >= 200 && status < 300)
        return (struct parcel_report){PARCEL_DELIVERED};
    if (is_refusal(status))
        return (struct parcel_report){PARCEL_REFUSED};
    if (status == 429 || wait)
        return (struct parcel_report){PARCEL_UNWANTED, .wait_ms = wait};
    if (status == 410 && !webhook_url_varies_by_row(&webhook->url))
        return (struct parcel_report){PARCEL_UNWANTED, .wait_ms = GONE_WAIT_MS};
    return (struct parcel_report){reply->error && !reply->was_sent ? PARCEL_ABANDONED
                                                                   : PARCEL_FAILED};
}

static void end_post(struct post *post, const struct parcel_report *report)
{
    struct webhook *webhook = post->webhook;
    DL_DELETE(webhook->posts, post); // NOLINT(clang-analyzer-core.NullDereference): it is listed
    webhook->post_count--;
    webhook->copied_bytes -= post->request.text.size;
    sequencer_report(webhook->outlet.sequencer, post->parcel, report);
    webhook_request_free(&post->request);
    free(post);
}

static struct error unreachable(const struct error *cause)
{
    struct error error = *cause;
    error_wrap(&error, "cannot reach the webhook");
    return error;
}

static void on_reply(void *data, const struct http_reply *reply)
{
    struct post *post = data;
    struct outlet *outlet = &post->webhook->outlet;
    struct parcel_report report = judge(post->webhook, reply);
    char reason[400];
    if (report.fate != PARCEL_DELIVERED && reply->status)
        snprintf(reason, sizeof reason, "the webhook answered HTTP %u%s", reply->status,
                 reply->status / 100 == 3 ? ", and redirects are not followed" : "");
    else if (report.fate != PARCEL_DELIVERED)
        snprintf(reason, sizeof reason, "the webhook did not answer: %.300s",
                 reply->error ? reply->error->message : "its reply has no status");
    report.reason = report.fate == PARCEL_DELIVERED ? NULL : reason;
    end_post(post, &report);
    if (report.fate == PARCEL_ABANDONED && reply->error && outlet->is_up) {
        struct error error = unreachable(reply->error);
        outlet_down(outlet, &error);
    }
    outlet_wake_by(outlet, 0);
}

static void add_credentials(const struct credentials *credentials, struct webhook_request *request)
{
    struct buffer timestamp = {0};
    buffer_add_integer(&timestamp, time(NULL));
    webhook_request_add_header(request, "webhook-timestamp", buffer_slice(&timestamp));
    if (credentials->signer) {
        struct buffer signature = {0};
        signer_sign(credentials->signer, &signature, buffer_slice(&request->id),
                    buffer_slice(&timestamp), request->body);
        webhook_request_add_header(request, "webhook-signature", buffer_slice(&signature));
        buffer_free(&signature);
    }
    if (credentials->authorization)
        webhook_request_add_header(request, "Authorization", slice_of(credentials->authorization));
    buffer_free(&timestamp);
}

static void begin_post(struct webhook *webhook, struct record *parcel)
{
    struct post *post = memory_copy(&(struct post){webhook, parcel}, sizeof *post);
    struct buffer url = {0};
    const char *problem = webhook_url_fill(&url, &webhook->url, parcel);
    if (!problem)
        problem = webhook_request_write(&post->request, webhook->outlet.outbox, parcel);
    DL_APPEND(webhook->posts, post);
    webhook->post_count++;
    webhook->copied_bytes += post->request.text.size;
    if (problem) {
        end_post(post, &(struct parcel_report){PARCEL_REFUSED, problem});
    } else {
        reread_credentials(webhook);
        add_credentials(&webhook->credentials, &post->request);
        post->transfer = http_client_send(webhook->client,
                                          &(struct http_request){.url = buffer_text(&url),
                                                                 .headers = &post->request.headers,
                                                                 .body = post->request.body,
                                                                 .done = on_reply,
                                                                 .data = post});
    }
    buffer_free(&url);
}

static void pump(struct outlet *outlet)
{
    struct webhook *webhook = (struct webhook *)outlet;
    const struct endpoint_settings *endpoint = &outlet->outbox->endpoint;
    size_t most_bytes = endpoint->max_size < BATCH_BYTES ? endpoint->max_size : BATCH_BYTES;
    for (struct record *parcel;
         webhook->post_count < endpoint->concurrency && webhook->copied_bytes < MOST_COPIED_BYTES &&
         (parcel = sequencer_take(outlet->sequencer, endpoint->batch, most_bytes));)
        begin_post(webhook, parcel);
}

static void abort_posts(struct outlet *outlet)
{
    for (struct post *post = ((struct webhook *)outlet)->posts, *next; post; post = next) {
        next = post->next;
        http_client_cancel(post->transfer);
        end_post(post, &(struct parcel_report){PARCEL_ABANDONED});
    }
}

static struct http_client *make_client(uv_loop_t *loop, const struct endpoint_settings *endpoint)
{
    return http_client_new(loop,
                           &(struct http_client_options){.ca_file = endpoint->ca_file,
                                                         .cert_file = endpoint->cert_file,
                                                         .key_file = endpoint->key_file,
                                                         .timeout_ms = endpoint->timeout_ms,
                                                         .max_reply = MAX_REPLY,
                                                         .connections = endpoint->concurrency});
}

/* The start of the URL has the host, which is all that a connection needs. */
static void knock(struct http_client *client, const struct template *url,
                  void (*done)(void *data, const struct http_reply *reply), void *data)
{
    http_client_send(
        client, &(struct http_request){
                    .url = url->parts->text, .connect_only = true, .done = done, .data = data});
}

static void on_knocked(void *data, const struct http_reply *reply)
{
    if (reply->error) {
        struct error error = unreachable(reply->error);
        outlet_down(data, &error);
    } else {
        outlet_up(data);
    }
}

/* A webhook counts as up until a request finds otherwise. */
static void connect_webhook(struct outlet *outlet)
{
    struct webhook *webhook = (struct webhook *)outlet;
    const struct surroundings *surroundings = outlet->setup->surroundings;
    struct error error;
    if (webhook->client) {
        knock(webhook->client, &webhook->url, on_knocked, outlet);
    } else if (!credentials_read(&webhook->credentials, &outlet->outbox->endpoint,
                                 surroundings->log, &error)) {
        outlet_down(outlet, &error);
    } else {
        webhook_url_parse(&webhook->url, outlet->outbox->endpoint.url, &error);
        webhook->files = (struct outage){surroundings->log, outlet->outbox->queue.display};
        webhook->client = make_client(surroundings->loop, &outlet->outbox->endpoint);
        outlet_up(outlet);
    }
}

static void close_webhook(struct outlet *outlet)
{
    struct webhook *webhook = (struct webhook *)outlet;
    http_client_free(webhook->client);
    credentials_free(&webhook->credentials);
    template_free(&webhook->url);
}

static bool has_one_route(const struct outbox_settings *outbox)
{
    return !strchr(outbox->endpoint.url, '{');
}

struct destination *webhook_open(const struct destination_setup *setup, struct error *error)
{
    static const struct outlet_type TYPE = {SINK_WEBHOOK,  sizeof(struct webhook), vet,
                                            has_one_route, connect_webhook,        pump,
                                            abort_posts,   close_webhook};
    return outlets_open(&TYPE, setup, error);
}

static void on_examined(void *data, const struct http_reply *reply)
{
    if (reply->error)
        *(struct error *)data = unreachable(reply->error);
    else
        error_set(data, ERROR_NONE, "the webhook accepts connections; no request was sent");
}

void webhook_examine(const struct examination *examination)
{
    const struct endpoint_settings *endpoint = &examination->outbox->endpoint;
    struct error finding = {0};
    if (!endpoint->secret_file) {
        error_set(&finding, ERROR_TRANSIENT, "its requests are not signed");
        error_hint(&finding, "set webhook.secret_file");
    } else if (vet(examination->outbox, examination->log, &finding)) {
        error_set(&finding, ERROR_NONE, "its requests are signed");
    }
    examination->found(examination->data, &finding);
    if (!endpoint->secret_file && !vet(examination->outbox, examination->log, &finding))
        examination->found(examination->data, &finding);

    struct template url;
    webhook_url_parse(&url, endpoint->url, &finding);
    struct http_client *client = make_client(examination->loop, endpoint);
    finding = (struct error){0};
    knock(client, &url, on_examined, &finding);
    while (!*finding.message)
        uv_run(examination->loop, UV_RUN_ONCE);
    examination->found(examination->data, &finding);
    http_client_free(client);
    template_free(&url);
}
