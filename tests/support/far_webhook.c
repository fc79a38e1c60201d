/* A webhook at /hooks/TOPIC as a far end. Its password is a bearer token. */
#include "support/far_end.h"

#include <pthread.h>

#define PATH "/hooks/"

struct hook {
    char *topic;
    int capacity, taken;
};

struct hooks {
    struct receiver *plain, *secure;
    pthread_mutex_t lock; /* For the rest. */
    struct hook *items;
    size_t count;
    struct arrival *arrivals;
    size_t arrival_count;
    receiver_fn *script;
    void *data;
};

static unsigned take(struct hooks *hooks, const struct receiver_request *request)
{
    if (!slice_is(receiver_header(request->headers, "authorization"), "Bearer " FAR_END_PASSWORD))
        return 401;
    struct hook *hook = NULL;
    for (size_t i = 0; i < hooks->count && strncmp(request->target, PATH, strlen(PATH)) == 0; i++)
        if (strcmp(request->target + strlen(PATH), hooks->items[i].topic) == 0)
            hook = &hooks->items[i];
    if (!hook || strcmp(request->method, "POST") != 0)
        return 404;
    if (request->body.size > FAR_END_MAX_SIZE)
        return 413;
    if (hook->capacity && hook->taken == hook->capacity)
        return 429;
    hook->taken++;
    *APPEND(hooks->arrivals, hooks->arrival_count) =
        arrival_of(slice_of(hook->topic), request->body, request->headers);
    return 204;
}

static struct receiver_answer answer(void *data, const struct receiver_request *request)
{
    struct hooks *hooks = data;
    pthread_mutex_lock(&hooks->lock);
    struct receiver_answer answer =
        hooks->script ? hooks->script(hooks->data, request) : (struct receiver_answer){0};
    if (!answer.status)
        answer.status = take(hooks, request);
    pthread_mutex_unlock(&hooks->lock);
    return answer;
}

void far_webhook_script(struct far_end *end, receiver_fn *script, void *data)
{
    struct hooks *hooks = end->state;
    pthread_mutex_lock(&hooks->lock);
    hooks->script = script;
    hooks->data = data;
    pthread_mutex_unlock(&hooks->lock);
}

static void start(struct far_end *end)
{
    struct hooks *hooks = end->state;
    hooks->plain = receiver_start(end->port, NULL, answer, hooks);
    hooks->secure = receiver_start(end->tls_port, &end->certificate, answer, hooks);
}

static void stop(struct far_end *end)
{
    struct hooks *hooks = end->state;
    receiver_stop(hooks->plain);
    receiver_stop(hooks->secure);
    hooks->plain = hooks->secure = NULL;
}

static void add_topic(struct far_end *end, const char *name, int capacity)
{
    struct hooks *hooks = end->state;
    pthread_mutex_lock(&hooks->lock);
    *APPEND(hooks->items, hooks->count) = (struct hook){memory_text(name), capacity};
    pthread_mutex_unlock(&hooks->lock);
}

static void collect(struct far_end *end)
{
    struct hooks *hooks = end->state;
    pthread_mutex_lock(&hooks->lock);
    for (size_t i = 0; i < hooks->arrival_count; i++)
        *APPEND(end->arrivals, end->arrival_count) = hooks->arrivals[i];
    free(hooks->arrivals);
    hooks->arrivals = NULL;
    hooks->arrival_count = 0;
    for (size_t i = 0; i < hooks->count; i++)
        hooks->items[i].taken = 0;
    pthread_mutex_unlock(&hooks->lock);
}

static void close_hooks(struct far_end *end)
{
    struct hooks *hooks = end->state;
    stop(end);
    collect(end);
    for (size_t i = 0; i < hooks->count; i++)
        free(hooks->items[i].topic);
    free(hooks->items);
}

static const char *settings(const struct far_access *access)
{
    return text("sink: webhook\nwebhook.url: 'http%s://%s:%d" PATH "{topic}'\n"
                "webhook.token_file: '%s'\n%s",
                access->ca_file ? "s" : "", access->host, access->port, access->password_file,
                far_access_tls_settings(access, "webhook"));
}

struct far_end *far_webhook(const char *folder)
{
    static const struct far_end_type TYPE = {"webhook", start,   stop,    close_hooks,
                                             add_topic, collect, settings};
    struct far_end *end = far_end_new(&TYPE, folder, sizeof(struct hooks));
    pthread_mutex_init(&((struct hooks *)end->state)->lock, NULL);
    end->certificate = certificate_make_mutual(end->folder, "server");
    start(end);
    return end;
}
