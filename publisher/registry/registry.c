#include "publisher/registry/registry.h"

#include "runtime/http_client.h"
#include "runtime/json.h"
#include "runtime/loop.h"
#include "runtime/secret.h"
#include "runtime/text.h"
#include "runtime/timer.h"

#include <utlist.h>

#define TIMEOUT_MS 10000
#define MAX_REPLY (4 << 20)
/* A thousand new topics must not become a thousand connections. */
#define MAX_OPEN 4
#define MEDIA_TYPE "application/vnd.schemaregistry.v1+json"

struct request {
    struct registry *registry;
    const struct encoding_type *encoding;
    char *subject;
    char *schema; /* NULL for a probe. */
    struct buffer body;
    bool is_open;
    registry_done_fn *done;
    void *data;
    struct request *prev, *next;
};

struct registry {
    const struct registry_settings *settings;
    struct log *log;
    struct http_client *client;
    struct timer *timer; /* Starts the requests that wait. */
    struct request *requests;
};

static void free_request(struct request *request)
{
    free(request->subject);
    free(request->schema);
    buffer_free(&request->body);
    free(request);
}

static void finish(struct request *request, struct registry_answer answer)
{
    timer_after(request->registry->timer, 0);
    DL_DELETE(request->registry->requests, request);
    request->done(request->data, answer);
    free_request(request);
}

/* Adds the text of a member of the reply, or its digits. False if there is none. */
static bool add_member(struct buffer *out, const struct http_reply *reply, const char *quoted)
{
    struct json_members members = {.rest = reply->body};
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        if (!slice_is(name, quoted))
            continue;
        if (*value.data == '"')
            return json_add_unquoted(out, value);
        buffer_add(out, value.data, value.size);
        return true;
    }
    return false;
}

static void explain_status(struct error *error, const struct request *request,
                           const struct http_reply *reply)
{
    struct buffer said = {0};
    struct buffer message = {0};
    if (add_member(&said, reply, "\"message\"")) {
        buffer_add_text(&message, ": ");
        text_add_printable(&message, (struct slice){said.data, said.size < 300 ? said.size : 300});
    }
    if (reply->status == 409 || reply->status == 422) {
        error_set(error, ERROR_FATAL,
                  "the schema registry refuses the schema for subject %s as %s%s", request->subject,
                  reply->status == 409 ? "incompatible" : "invalid", buffer_text(&message));
        error_hint(error, "set the subject's compatibility to NONE until the schema is registered, "
                          "or send the table to a new topic");
    } else if (reply->status == 401 || reply->status == 403) {
        error_set(error, ERROR_FATAL, "the schema registry denies access (HTTP %u)%s",
                  reply->status, buffer_text(&message));
        error_hint(error, "check schema_registry.user and schema_registry.password_file");
    } else {
        error_set(error, ERROR_TRANSIENT,
                  "the schema registry does not give the expected answer (HTTP %u)%s",
                  reply->status, buffer_text(&message));
        if (reply->status < 429)
            error_hint(error, "schema_registry.url must lead to Confluent's API, which Apicurio "
                              "has below /apis/ccompat");
    }
    buffer_free(&said);
    buffer_free(&message);
}

static void fail(struct request *request, const struct http_reply *reply)
{
    struct error error;
    if (reply->error)
        error_set(&error, reply->error->class, "the schema registry cannot be reached: %.500s",
                  reply->error->message);
    else
        explain_status(&error, request, reply);
    finish(request, (struct registry_answer){&error, 0, !reply->error && reply->status == 409});
}

static void send_request(struct request *request, const char *ending,
                         void (*done)(void *data, const struct http_reply *reply))
{
    struct registry *registry = request->registry;
    const struct registry_settings *settings = registry->settings;
    struct error error;
    char *password = NULL;
    if (settings->password_file &&
        !(password = secret_read(settings->password_file, registry->log, &error))) {
        error_wrap(&error, "schema_registry.password_file");
        finish(request, (struct registry_answer){.error = &error});
        return;
    }
    struct buffer url = {0};
    buffer_add_text(&url, settings->url);
    while (url.data[url.size - 1] == '/')
        url.size--;
    if (request->subject) {
        buffer_add_text(&url, "/subjects/");
        http_url_add_escaped(&url, slice_of(request->subject));
    }
    buffer_add_text(&url, ending);
    struct list headers = {0};
    list_add(&headers, "Accept: " MEDIA_TYPE ", application/json");
    if (request->body.size)
        list_add(&headers, "Content-Type: " MEDIA_TYPE);
    http_client_send(registry->client,
                     &(struct http_request){.url = buffer_text(&url),
                                            .headers = &headers,
                                            .body = {request->body.data, request->body.size},
                                            .user = settings->user,
                                            .password = password,
                                            .done = done,
                                            .data = request});
    list_free(&headers);
    buffer_free(&url);
    free(password);
}

static void on_registered(void *data, const struct http_reply *reply)
{
    struct buffer digits = {0};
    char *end = NULL;
    long long id = !reply->error && reply->status / 100 == 2 && add_member(&digits, reply, "\"id\"")
                       ? strtoll(buffer_text(&digits), &end, 10)
                       : -1;
    if (id >= 0 && id <= INT32_MAX && end != digits.data && !*end)
        finish(data, (struct registry_answer){.id = (uint32_t)id});
    else
        fail(data, reply);
    buffer_free(&digits);
}

static void post(struct request *request, const char *schema)
{
    buffer_format(&request->body,
                  "{\"schemaType\":\"%s\",\"schema\":", request->encoding->registry_type);
    text_add_json(&request->body, slice_of(schema));
    buffer_add_char(&request->body, '}');
    send_request(request, "/versions", on_registered);
}

static void on_latest(void *data, const struct http_reply *reply)
{
    struct request *request = data;
    struct buffer latest = {0};
    struct buffer merged = {0};
    if (!reply->error && (reply->status == 404 || add_member(&latest, reply, "\"schema\""))) {
        request->encoding->add_merged(&merged, request->schema, buffer_text(&latest));
        post(request, buffer_text(&merged));
    } else {
        fail(request, reply);
    }
    buffer_free(&latest);
    buffer_free(&merged);
}

static void on_probed(void *data, const struct http_reply *reply)
{
    if (!reply->error && reply->status == 200 && *reply->body.data == '[')
        finish(data, (struct registry_answer){0});
    else
        fail(data, reply);
}

static void start_requests(void *data)
{
    struct registry *registry = data;
    struct request *request = registry->requests;
    size_t open = 0;
    for (; request && request->is_open; request = request->next)
        open++;
    if (!request || open >= MAX_OPEN)
        return;
    request->is_open = true;
    timer_after(registry->timer, 0);
    if (!request->schema)
        send_request(request, "/schemas/types", on_probed);
    else if (request->encoding->add_merged)
        send_request(request, "/versions/latest", on_latest);
    else
        post(request, request->schema);
}

void registry_register(struct registry *registry, const struct encoding_type *encoding,
                       char *subject, char *schema, registry_done_fn *done, void *data)
{
    struct request *request = memory_zeroed(1, sizeof *request);
    *request = (struct request){registry, encoding, subject, schema, .done = done, .data = data};
    DL_APPEND(registry->requests, request);
    timer_after(registry->timer, 0);
}

struct registry *registry_new(uv_loop_t *loop, const struct registry_settings *settings,
                              struct log *log)
{
    struct registry *registry = memory_zeroed(1, sizeof *registry);
    struct http_client_options options = {.ca_file = settings->ca_file,
                                          .cert_file = settings->cert_file,
                                          .key_file = settings->key_file,
                                          .timeout_ms = TIMEOUT_MS,
                                          .max_reply = MAX_REPLY};
    *registry = (struct registry){settings, log, http_client_new(loop, &options),
                                  timer_new(loop, start_requests, registry)};
    return registry;
}

void registry_free(struct registry *registry)
{
    if (!registry)
        return;
    http_client_free(registry->client);
    timer_free(registry->timer);
    for (struct request *request = registry->requests, *next; request; request = next) {
        next = request->next;
        free_request(request);
    }
    free(registry);
}

static void keep_error(void *error, struct registry_answer answer)
{
    *(struct error *)error = answer.error ? *answer.error : (struct error){0};
}

bool registry_probe(const struct registry_settings *settings, struct log *log, struct error *error)
{
    uv_loop_t loop;
    loop_open(&loop);
    struct registry *registry = registry_new(&loop, settings, log);
    registry_register(registry, NULL, NULL, NULL, keep_error, error);
    while (registry->requests)
        uv_run(&loop, UV_RUN_ONCE);
    registry_free(registry);
    loop_close(&loop);
    return error->class == ERROR_NONE;
}
