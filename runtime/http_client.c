/* libcurl's sockets are in an epoll set of the client's own, and the loop watches that set. libcurl
 * adds and removes a socket for every request, and may close one first, which uv_poll_t does not
 * survive. */
#include "runtime/http_client.h"

#include "runtime/invariant.h"
#include "runtime/timer.h"

#include <ctype.h>
#include <curl/curl.h>
#include <sys/epoll.h>
#include <unistd.h>
#include <utlist.h>

#define MAX_REPLY_HEADERS 65536
#define EVENTS_AT_ONCE 256

struct http_transfer {
    struct http_client *client;
    CURL *easy;
    struct buffer headers; /* The nodes of a curl_slist, and then their lines. */
    struct buffer reply;
    size_t header_bytes;
    bool too_long;
    void (*done)(void *data, const struct http_reply *reply);
    void *data;
    char complaint[CURL_ERROR_SIZE];
    struct http_transfer *prev, *next;
};

struct http_client {
    uv_poll_t watcher;
    int sockets; /* The epoll set. */
    struct http_client_options options;
    CURLM *multi; /* NULL once the client has been freed. */
    struct timer *timer;
    struct http_transfer *open;
    struct http_transfer *spare; /* Their constant options are set already. */
};

static size_t on_body(char *bytes, size_t unit, size_t count, void *data)
{
    struct http_transfer *transfer = data;
    size_t size = unit * count;
    transfer->too_long = transfer->reply.size + size > transfer->client->options.max_reply;
    if (transfer->too_long)
        return CURL_WRITEFUNC_ERROR;
    buffer_add(&transfer->reply, bytes, size);
    return size;
}

static size_t on_header(char *bytes, size_t unit, size_t count, void *data)
{
    struct http_transfer *transfer = data;
    (void)bytes;
    transfer->header_bytes += unit * count;
    transfer->too_long = transfer->header_bytes > MAX_REPLY_HEADERS;
    return transfer->too_long ? CURL_WRITEFUNC_ERROR : unit * count;
}

static struct http_transfer *transfer_new(struct http_client *client)
{
    const struct http_client_options *options = &client->options;
    struct http_transfer *transfer = memory_zeroed(1, sizeof *transfer);
    CURL *easy = curl_easy_init();
    INVARIANT(easy);
    transfer->client = client;
    transfer->easy = easy;
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->complaint);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "pgcrier/" PGCRIER_VERSION);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)options->timeout_ms);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* Otherwise a request that ends during a name lookup waits for the lookup. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    /* With a folder of authorities, every connection would load its own copy of them all. */
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    if (options->ca_file)
        curl_easy_setopt(easy, CURLOPT_CAINFO, options->ca_file);
    curl_easy_setopt(easy, CURLOPT_SSLCERT, options->cert_file);
    curl_easy_setopt(easy, CURLOPT_SSLKEY, options->key_file);
    /* Otherwise OpenSSL asks the terminal for the passphrase of an encrypted key. */
    curl_easy_setopt(easy, CURLOPT_KEYPASSWD, "");
    return transfer;
}

/* curl_slist_append() would allocate twice for each line. The last line turns Expect off. */
static struct curl_slist *copy_headers(struct buffer *copy, const struct list *given)
{
    size_t count = given ? given->count : 0;
    copy->size = 0;
    buffer_add(copy, NULL, (count + 1) * sizeof(struct curl_slist));
    for (size_t i = 0; i <= count; i++) {
        const char *line = i < count ? given->items[i] : "Expect:";
        size_t size = strcspn(line, "\r\n");
        INVARIANT(!line[size]);
        buffer_add(copy, line, size + 1);
    }
    struct curl_slist *nodes = (void *)copy->data;
    char *line = (char *)(nodes + count + 1);
    for (size_t i = 0; i <= count; i++, line += strlen(line) + 1)
        nodes[i] = (struct curl_slist){line, i < count ? &nodes[i + 1] : NULL};
    return nodes;
}

static void describe(struct http_transfer *transfer, const struct http_request *request)
{
    CURL *easy = transfer->easy;
    if (request->body.data) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body.data);
    } else {
        curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    }
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(easy, CURLOPT_URL, request->url);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, copy_headers(&transfer->headers, request->headers));
    curl_easy_setopt(easy, CURLOPT_USERNAME, request->user);
    curl_easy_setopt(easy, CURLOPT_PASSWORD, request->password);
    curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, (long)request->connect_only);
}

struct http_transfer *http_client_send(struct http_client *client,
                                       const struct http_request *request)
{
    struct http_transfer *transfer = client->spare;
    if (transfer)
        DL_DELETE(client->spare, transfer);
    else
        transfer = transfer_new(client);
    DL_APPEND(client->open, transfer);
    transfer->done = request->done;
    transfer->data = request->data;
    describe(transfer, request);
    CURLMcode added = curl_multi_add_handle(client->multi, transfer->easy);
    INVARIANT(added == CURLM_OK);
    uv_ref((uv_handle_t *)&client->watcher);
    return transfer;
}

void http_client_cancel(struct http_transfer *transfer)
{
    struct http_client *client = transfer->client;
    curl_multi_remove_handle(client->multi, transfer->easy);
    buffer_free(&transfer->reply);
    transfer->header_bytes = 0;
    transfer->too_long = false;
    DL_DELETE(client->open, transfer);
    DL_PREPEND(client->spare, transfer);
    if (!client->open)
        uv_unref((uv_handle_t *)&client->watcher);
}

static void explain(const struct http_transfer *transfer, CURLcode result, struct error *error)
{
    /* For other faults, libcurl's own words can quote what the server sent. */
    bool detailed = result == CURLE_COULDNT_RESOLVE_HOST || result == CURLE_COULDNT_CONNECT ||
                    result == CURLE_SSL_CONNECT_ERROR || result == CURLE_SEND_ERROR ||
                    result == CURLE_RECV_ERROR || result == CURLE_OPERATION_TIMEDOUT;
    if (transfer->too_long) {
        error_set(error, ERROR_FATAL, "the reply is longer than its limit");
    } else if (result == CURLE_PEER_FAILED_VERIFICATION) {
        error_set(error, ERROR_FATAL, "TLS: %s", transfer->complaint);
        error_hint(error, "set ca_file to the authority that signed the server's certificate, and "
                          "use a host name that the certificate has");
    } else if (result == CURLE_SSL_CACERT_BADFILE || result == CURLE_SSL_CERTPROBLEM) {
        error_set(error, ERROR_FATAL, "TLS: %s", transfer->complaint);
    } else {
        error_set(error, ERROR_CONNECTION, "%s",
                  detailed && *transfer->complaint ? transfer->complaint
                                                   : curl_easy_strerror(result));
    }
}

static void finish(struct http_transfer *transfer, CURLcode result)
{
    long status = 0;
    long sent = 0;
    curl_off_t seconds = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_REQUEST_SIZE, &sent);
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &seconds);
    struct error error;
    if (result != CURLE_OK)
        explain(transfer, result, &error);
    struct buffer body = transfer->reply;
    transfer->reply = (struct buffer){0};
    struct http_reply reply = {
        .status = status >= 200 ? (unsigned)status : 0,
        .body = {body.size ? buffer_text(&body) : "", body.size},
        .retry_after_ms =
            seconds <= 0 ? 0 : 1000 * (uint64_t)(seconds < UINT32_MAX ? seconds : UINT32_MAX),
        .was_sent = sent > 0,
        .error = result == CURLE_OK ? NULL : &error};
    http_client_cancel(transfer);
    transfer->done(transfer->data, &reply);
    buffer_free(&body);
}

static void finish_all(struct http_client *client)
{
    int left;
    for (CURLMsg *ended; client->multi && (ended = curl_multi_info_read(client->multi, &left));) {
        char *transfer;
        curl_easy_getinfo(ended->easy_handle, CURLINFO_PRIVATE, &transfer);
        finish((struct http_transfer *)transfer, ended->data.result);
    }
}

static void on_ready(uv_poll_t *watcher, int status, int events)
{
    struct http_client *client = watcher->data;
    (void)status;
    (void)events;
    struct epoll_event ready[EVENTS_AT_ONCE];
    int count = epoll_wait(client->sockets, ready, EVENTS_AT_ONCE, 0);
    for (int i = 0, running; i < count; i++)
        curl_multi_socket_action(client->multi, ready[i].data.fd,
                                 (ready[i].events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
                                     (ready[i].events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
                                     (ready[i].events & EPOLLERR ? CURL_CSELECT_IN : 0),
                                 &running);
    finish_all(client);
}

static void on_timer(void *data)
{
    struct http_client *client = data;
    int running;
    curl_multi_socket_action(client->multi, CURL_SOCKET_TIMEOUT, 0, &running);
    finish_all(client);
}

static int watch_socket(CURL *easy, curl_socket_t socket, int what, void *data, void *unused)
{
    const struct http_client *client = data;
    (void)easy;
    (void)unused;
    struct epoll_event event = {.events = (what & CURL_POLL_IN ? EPOLLIN : 0U) |
                                          (what & CURL_POLL_OUT ? EPOLLOUT : 0U),
                                .data.fd = socket};
    if (what == CURL_POLL_REMOVE)
        epoll_ctl(client->sockets, EPOLL_CTL_DEL, socket, NULL);
    else if (epoll_ctl(client->sockets, EPOLL_CTL_ADD, socket, &event) != 0)
        epoll_ctl(client->sockets, EPOLL_CTL_MOD, socket, &event);
    return 0;
}

static int set_timer(CURLM *multi, long delay_ms, void *data)
{
    const struct http_client *client = data;
    (void)multi;
    if (delay_ms < 0)
        timer_at(client->timer, TIMER_NEVER);
    else /* libcurl counts in microseconds, and does not ask again if it is called early. */
        timer_after(client->timer, delay_ms ? (uint64_t)delay_ms + 1 : 0);
    return 0;
}

struct http_client *http_client_new(uv_loop_t *loop, const struct http_client_options *options)
{
    CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    struct http_client *client = memory_zeroed(1, sizeof *client);
    *client = (struct http_client){.sockets = epoll_create1(EPOLL_CLOEXEC),
                                   .options = *options,
                                   .multi = curl_multi_init(),
                                   .timer = timer_new(loop, on_timer, client)};
    int failure = uv_poll_init(loop, &client->watcher, client->sockets);
    INVARIANT(started == CURLE_OK && client->multi && !failure);
    client->watcher.data = client;
    uv_poll_start(&client->watcher, UV_READABLE, on_ready);
    uv_unref((uv_handle_t *)&client->watcher);
    timer_unref(client->timer);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, (long)options->connections);
    return client;
}

static void on_closed(uv_handle_t *handle)
{
    struct http_client *client = handle->data;
    close(client->sockets);
    free(client);
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    while (client->open)
        http_client_cancel(client->open);
    for (struct http_transfer *transfer = client->spare, *next; transfer; transfer = next) {
        next = transfer->next;
        curl_easy_cleanup(transfer->easy);
        buffer_free(&transfer->headers);
        free(transfer);
    }
    curl_multi_cleanup(client->multi);
    client->multi = NULL;
    curl_global_cleanup();
    timer_free(client->timer);
    uv_close((uv_handle_t *)&client->watcher, on_closed);
}

bool http_url_check(const char *url, struct error *error)
{
    if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
        strncasecmp(url, "https://", strlen("https://")) != 0)
        return error_set(error, ERROR_SETTINGS, "the URL must start with https:// or http://");
    CURLU *parsed = curl_url();
    CURLUcode result = curl_url_set(parsed, CURLUPART_URL, url, 0);
    curl_url_cleanup(parsed);
    return result == CURLUE_OK ||
           error_set(error, ERROR_SETTINGS, "the URL is not valid: %s", curl_url_strerror(result));
}

void http_url_add_escaped(struct buffer *out, struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (isalnum(c) || c == '-' || c == '.' || c == '_' || c == '~')
            buffer_add_char(out, (char)c);
        else
            buffer_format(out, "%%%02X", c);
    }
}
