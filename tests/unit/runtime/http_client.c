/* The HTTP client, against a server on loopback. */
#include "runtime/http_client.h"
#include "runtime/loop.h"
#include "support/receiver.h"

struct outcome {
    bool ended;
    unsigned status;
    const char *body;
    uint64_t retry_after_ms;
    struct error error;
};

static struct receiver_answer answer(void *data, const struct receiver_request *request)
{
    struct buffer *echo = data;
    if (strcmp(request->target, "/moved") == 0)
        return (struct receiver_answer){307, "Location", "/"};
    if (strcmp(request->target, "/busy") == 0)
        return (struct receiver_answer){429, "Retry-After", "7"};
    if (strcmp(request->target, "/endless") == 0)
        return (struct receiver_answer){200, .endless = true};
    if (strcmp(request->target, "/silent") == 0)
        return (struct receiver_answer){RECEIVER_STAY_SILENT};
    echo->size = 0;
    buffer_format(echo, "%s %s%s%s", request->method, request->target, request->headers,
                  request->body.data);
    return (struct receiver_answer){200, .body = buffer_text(echo)};
}

static void on_done(void *data, const struct http_reply *reply)
{
    *(struct outcome *)data =
        (struct outcome){true, reply->status, text("%s", reply->body.data), reply->retry_after_ms,
                         reply->error ? *reply->error : (struct error){0}};
}

static struct outcome ask(struct http_client_options options, struct http_request request)
{
    uv_loop_t loop;
    loop_open(&loop);
    options.timeout_ms = options.timeout_ms ? options.timeout_ms : PATIENCE_MS;
    options.max_reply = 10000;
    struct http_client *client = http_client_new(&loop, &options);
    struct outcome outcome = {0};
    request.done = on_done;
    request.data = &outcome;
    /* The request must inherit nothing from one that used its handle before. */
    http_client_cancel(http_client_send(
        client, &(struct http_request){"DELETE", request.url, NULL, slice_of("x"), "u", "p"}));
    http_client_send(client, &request);
    assert_false(outcome.ended);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_true(outcome.ended);
    http_client_free(client);
    loop_close(&loop);
    return outcome;
}

static struct outcome get(struct http_client_options options, const char *url)
{
    return ask(options, (struct http_request){.url = url});
}

TEST(http_requests_are_sent_as_given_and_replies_are_bounded)
{
    struct buffer echo = {0};
    int port = port_take();
    struct receiver *receiver = receiver_start(port, NULL, answer, &echo);
    const char *url = text("http://127.0.0.1:%d", port);
    struct http_client_options usual = {0};
    struct list headers = {0};
    list_add(&headers, "Content-Type: text/x");
    struct outcome put = ask(usual, (struct http_request){"PUT", text("%s/a?b", url), &headers,
                                                          slice_of("body"), "me", "p:w"});
    assert_has(put.body, "PUT /a?b\n");
    assert_has(put.body, "\nauthorization: Basic bWU6cDp3\n");
    assert_has(put.body, "\ncontent-type: text/x\n");
    assert_has(put.body, "\nbody");
    assert_has(get(usual, url).body, "GET /\n");
    assert_lacks(get(usual, url).body, "authorization");
    assert_int_equal(get(usual, text("%s/moved", url)).status, 307);
    assert_int_equal(get(usual, text("%s/busy", url)).retry_after_ms, 7000);
    struct outcome endless = get(usual, text("%s/endless", url));
    assert_int_equal(endless.status, 200);
    assert_has(endless.error.message, "longer than its limit");
    struct outcome silent =
        get((struct http_client_options){.timeout_ms = 200}, text("%s/silent", url));
    assert_has(silent.error.message, "timed out");
    receiver_stop(receiver);
    assert_int_equal(get(usual, url).error.class, ERROR_CONNECTION);
    list_free(&headers);
    buffer_free(&echo);
}

/* With TLS 1.3, the refusal comes only once the request has been sent. */
TEST(https_says_that_a_client_certificate_is_wanted)
{
    const char *folder = folder_temporary();
    struct certificate certificate = certificate_make_mutual(folder, "server");
    int port = port_take();
    struct process server = process_start(
        AS_ME, text("%s/s_server", folder),
        text("openssl s_server -www -accept 127.0.0.1:%d -cert %s -key %s -CAfile %s -Verify 1",
             port, certificate.file, certificate.key, certificate.file));
    await(port_is_open(port));
    const char *url = text("https://127.0.0.1:%d", port);
    struct http_client_options options = {.ca_file = certificate.file};
    assert_has(get(options, url).error.message, "certificate required");
    options.cert_file = certificate.client_file;
    options.key_file = certificate.client_key;
    assert_int_equal(get(options, url).status, 200);
    process_end(&server, SIGKILL);
    folder_remove(folder);
}

TEST(https_verifies_the_authority_and_the_name)
{
    struct buffer echo = {0};
    const char *folder = folder_temporary();
    struct certificate certificate = certificate_make(folder, "server");
    int port = port_take();
    struct receiver *receiver = receiver_start(port, &certificate, answer, &echo);
    const char *url = text("https://127.0.0.1:%d", port);
    struct http_client_options trusting = {.ca_file = certificate.file};
    assert_int_equal(get(trusting, url).status, 200);
    assert_int_equal(get((struct http_client_options){0}, url).error.class, ERROR_FATAL);
    assert_int_equal(get(trusting, text("https://localhost:%d", port)).error.class, ERROR_FATAL);
    receiver_stop(receiver);
    buffer_free(&echo);
    folder_remove(folder);
}
