#include "runtime/http.h"

#include "runtime/timer.h"

#include <errno.h>
#include <math.h>
#include <microhttpd.h>
#include <utlist.h>

/* A newcomer displaces the oldest connection, so idle ones cannot lock a probe out. */
#define MAX_CONNECTIONS 64
#define REQUEST_DEADLINE_MS 5000
#define MAX_REQUEST_SIZE 16384
#define CREDIT_PER_SECOND 200.0
#define BYTES_PER_CREDIT 32768.0

struct client {
    int socket;
    uint64_t deadline;
    bool evicted;
    struct client *prev, *next;
};

struct http_request {
    struct MHD_Connection *connection;
};

struct http {
    uv_poll_t poll;
    struct MHD_Daemon *daemon;
    struct timer *timer;
    const struct http_route *routes;
    void *data;
    struct client *clients; /* oldest first */
    size_t client_count;
    double credit;
    uint64_t credited_at;
};

/* The library then finds the socket closed, and cleans up. */
static void evict(struct http *http, struct client *client)
{
    shutdown(client->socket, SHUT_RDWR);
    client->evicted = true;
    DL_DELETE(http->clients, client);
    http->client_count--;
}

static void on_connection(void *data, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode code)
{
    struct http *http = data;
    struct client *client = *state;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (!client->evicted)
            evict(http, client);
        free(client);
        return;
    }
    if (http->client_count == MAX_CONNECTIONS)
        evict(http, http->clients);
    *state = client = memory_zeroed(1, sizeof *client);
    client->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    client->deadline = timer_now() + REQUEST_DEADLINE_MS;
    DL_APPEND(http->clients, client);
    http->client_count++;
}

const char *http_parameter(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

static void refuse(struct http_response *response, unsigned status)
{
    response->status = status;
    buffer_format(&response->body, "%s\n", MHD_get_reason_phrase_for(status));
}

static void route(struct http *http, const char *method, const char *path,
                  struct http_response *response)
{
    const struct http_route *found = http->routes;
    while (found->path && strcmp(found->path, path) != 0)
        found++;
    uint64_t now = timer_now();
    http->credit = fmin(CREDIT_PER_SECOND, http->credit + (double)(now - http->credited_at) / 1000 *
                                                              CREDIT_PER_SECOND);
    http->credited_at = now;
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        refuse(response, MHD_HTTP_METHOD_NOT_ALLOWED);
    } else if (!found->path) {
        refuse(response, MHD_HTTP_NOT_FOUND);
    } else if (http->credit < 1 && !found->unlimited) {
        refuse(response, MHD_HTTP_TOO_MANY_REQUESTS);
    } else {
        found->answer(http->data, response);
        http->credit -= found->unlimited ? 0 : 1 + (double)response->body.size / BYTES_PER_CREDIT;
    }
}

/* Answering at once, with the headers, makes the library skip any body and close the connection. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size,
                                  void **state) // NOLINT(readability-non-const-parameter)
{
    (void)version;
    (void)upload;
    (void)upload_size;
    (void)state;
    const struct http_request request = {connection};
    struct http_response response = {.request = &request,
                                     .status = MHD_HTTP_OK,
                                     .type = "text/plain; charset=utf-8",
                                     .policy = "default-src 'none'"};
    route(data, method, path, &response);
    size_t size = response.body.size;
    struct MHD_Response *reply =
        MHD_create_response_from_buffer(size, buffer_take(&response.body), MHD_RESPMEM_MUST_FREE);
    const char *const headers[][2] = {{"Content-Type", response.type},
                                      {"Content-Security-Policy", response.policy},
                                      {"X-Content-Type-Options", "nosniff"},
                                      {"Cache-Control", "no-store"},
                                      {"Allow", "GET, HEAD"}};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MHD_add_response_header(reply, headers[i][0], headers[i][1]);
    enum MHD_Result result = MHD_queue_response(connection, response.status, reply);
    MHD_destroy_response(reply);
    return result;
}

static void serve(void *data)
{
    struct http *http = data;
    while (http->clients && http->clients->deadline <= timer_now())
        evict(http, http->clients);
    MHD_run(http->daemon);
    timer_at(http->timer, http->clients ? http->clients->deadline : TIMER_NEVER);
    MHD_UNSIGNED_LONG_LONG wait;
    /* Never at once: the loop's other work comes in between. */
    if (MHD_get_timeout(http->daemon, &wait) == MHD_YES)
        timer_by(http->timer, timer_now() + wait + 1);
}

static void on_readable(uv_poll_t *handle, int status, int events)
{
    (void)status;
    (void)events;
    serve(handle->data);
}

static struct MHD_Daemon *start_daemon(struct http *http, const struct sockaddr *address)
{
    return MHD_start_daemon(
        MHD_USE_EPOLL | (address->sa_family == AF_INET6 ? MHD_USE_DUAL_STACK : 0), 0, NULL, NULL,
        on_request, http, MHD_OPTION_SOCK_ADDR, address, MHD_OPTION_CONNECTION_LIMIT,
        4 * MAX_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_REQUEST_SIZE,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, http, MHD_OPTION_END);
}

struct http *http_start(uv_loop_t *loop, const struct sockaddr *address,
                        const struct http_route *routes, void *data, struct error *error)
{
    struct http *http = memory_zeroed(1, sizeof *http);
    *http = (struct http){.routes = routes, .data = data, .poll.data = http};
    http->daemon = start_daemon(http, address);
    const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)address;
    if (!http->daemon && errno == EAFNOSUPPORT && address->sa_family == AF_INET6 &&
        IN6_IS_ADDR_UNSPECIFIED(&six->sin6_addr)) {
        struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = six->sin6_port};
        http->daemon = start_daemon(http, (const struct sockaddr *)&four);
    }
    if (!http->daemon) {
        error_set(error, ERROR_FATAL, "cannot listen there: %s", strerror(errno));
        free(http);
        return NULL;
    }
    http->timer = timer_new(loop, serve, http);
    if (uv_poll_init(loop, &http->poll,
                     MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd) != 0)
        abort();
    uv_poll_start(&http->poll, UV_READABLE, on_readable);
    return http;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void http_stop(struct http *http)
{
    uv_close((uv_handle_t *)&http->poll, on_closed);
    timer_free(http->timer);
    MHD_stop_daemon(http->daemon);
}
