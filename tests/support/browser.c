#include "support/browser.h"

#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

/* Opening it both ways does not wait for the other end. */
static int open_pipe(const char *path)
{
    require(mkfifo(path, 0600) == 0, "cannot make %s", path);
    int pipe = open(path, O_RDWR | O_CLOEXEC);
    require(pipe >= 0, "cannot open %s", path);
    return pipe;
}

/* Each message is JSON with a NUL after it. For the caller to release. */
static json_t *receive(const struct browser *browser)
{
    struct buffer message = {0};
    for (char c = 1; c; buffer_add_char(&message, c)) {
        struct pollfd answers = {.fd = browser->answers, .events = POLLIN};
        require(poll(&answers, 1, PATIENCE_MS) == 1 && read(browser->answers, &c, 1) == 1,
                "the browser does not answer:\n%s", file_read(browser->process->log));
    }
    json_t *parsed = json_loads(buffer_text(&message), 0, NULL);
    buffer_free(&message);
    return parsed;
}

/* Takes `parameters`. Returns the text at `member` of the result, or at `inner` of that; or "". */
static const char *call(struct browser *browser, const char *method, json_t *parameters,
                        const char *member, const char *inner)
{
    json_t *request = json_pack("{si ss so ss*}", "id", ++browser->last_id, "method", method,
                                "params", parameters, "sessionId", browser->session);
    const char *sent = keep(json_dumps(request, 0));
    json_decref(request);
    require(write(browser->requests, sent, strlen(sent) + 1) > 0, "cannot write to the browser");
    json_t *answer;
    while (json_integer_value(json_object_get(answer = receive(browser), "id")) != browser->last_id)
        json_decref(answer);
    json_t *found = json_object_get(json_object_get(answer, "result"), member);
    const char *value = json_string_value(inner ? json_object_get(found, inner) : found);
    value = text("%s", value ? value : "");
    json_decref(answer);
    return value;
}

struct browser browser_open(const char *folder, struct process *process)
{
    struct browser browser = {.process = process,
                              .requests = open_pipe(text("%s/browser.requests", folder)),
                              .answers = open_pipe(text("%s/browser.answers", folder))};
    const char *script = text("%s/browser.sh", folder);
    file_write(script,
               text("cd '%s' && exec chromium --headless --disable-gpu --disable-quic "
                    "--no-first-run --disable-background-networking --disable-component-update "
                    "--disable-sync --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' %s "
                    "--user-data-dir=profile --remote-debugging-pipe 3<browser.requests "
                    "4>browser.answers\n",
                    folder, geteuid() == 0 ? "--no-sandbox" : ""));
    *process = process_start(AS_ME, text("%s/browser", folder), text("sh %s", script));
    const char *tab = call(&browser, "Target.createTarget", json_pack("{ss}", "url", "about:blank"),
                           "targetId", NULL);
    browser.session = call(&browser, "Target.attachToTarget",
                           json_pack("{ss sb}", "targetId", tab, "flatten", 1), "sessionId", NULL);
    require(*browser.session, "the browser has opened no tab");
    return browser;
}

/* The browser ends when its requests do. */
void browser_close(struct browser *browser)
{
    close(browser->requests);
    process_wait(browser->process);
    close(browser->answers);
}

void browser_go(struct browser *browser, int port, const char *path)
{
    call(browser, "Page.navigate",
         json_pack("{ss}", "url", text("http://127.0.0.1:%d%s", port, path)), "frameId", NULL);
}

const char *browser_value(struct browser *browser, const char *expression)
{
    return call(browser, "Runtime.evaluate",
                json_pack("{ss}", "expression", text("String(%s)", expression)), "result", "value");
}

bool browser_holds(struct browser *browser, const char *condition)
{
    return strcmp(browser_value(browser, text("!!(%s)", condition)), "true") == 0;
}

void browser_type(struct browser *browser, const char *selector, const char *typed)
{
    require(browser_holds(browser, text("(e => (e.focus(), e.select(), true))(document."
                                        "querySelector('%s'))",
                                        selector)),
            "the page has no %s", selector);
    call(browser, "Input.insertText", json_pack("{ss}", "text", typed), "", NULL);
}
