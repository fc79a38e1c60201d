/* A claimed message, as its handler sees it. */
#include "worker.h"

#include "runtime/json.h"
#include "runtime/pg/result.h"

#include <strings.h>

#define HEX "0123456789abcdef"
#define TRACEPARENT_SIZE 55

/* A header's text, which the task keeps. The plain name goes before CloudEvents'. */
static const char *find_header(struct task *task, const char *wanted)
{
    struct json_members members = {.rest = slice_of(task->message.headers)};
    size_t size = strlen(wanted);
    struct slice found = {0};
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        bool plain = name.size == size + 2;
        bool prefixed = name.size == size + 5 && strncasecmp(name.data, "\"ce_", 4) == 0;
        if ((plain || (prefixed && !found.data)) && *value.data == '"' &&
            strncasecmp(name.data + name.size - size - 1, wanted, size) == 0)
            found = value;
    }
    if (!found.data)
        return NULL;
    struct buffer text = {0};
    json_add_unquoted(&text, found);
    return *APPEND(task->strings.items, task->strings.count) = buffer_take(&text);
}

/* VERSION-TRACE-PARENT-FLAGS, in 2, 32, 16 and 2 digits. A later version than 00 may add more. */
static bool is_traceparent(const char *text)
{
    if (!text || strlen(text) < TRACEPARENT_SIZE)
        return false;
    const char *trace = text + 3;
    const char *parent = trace + 33;
    const char *flags = parent + 17;
    return strspn(text, HEX) == 2 && trace[-1] == '-' && strspn(trace, HEX) == 32 &&
           parent[-1] == '-' && strspn(parent, HEX) == 16 && flags[-1] == '-' &&
           strspn(flags, HEX) == 2 && strspn(trace, "0") < 32 && strspn(parent, "0") < 16 &&
           strncmp(text, "ff", 2) != 0 &&
           (!flags[2] || (flags[2] == '-' && strncmp(text, "00", 2) != 0));
}

static void find_trace_context(struct task *task)
{
    const char *parent = find_header(task, "traceparent");
    if (!is_traceparent(parent))
        return;
    task->message.traceparent = parent;
    task->message.tracestate = find_header(task, "tracestate");
}

struct task *task_new(const PGresult *claimed, int row, uint64_t expires_at)
{
    struct task *task = memory_zeroed(1, sizeof *task);
    struct pgcrier_message *message = &task->message;
    const char **const fields[] = {
        &message->id,           &message->source,     &message->idempotency_key,
        &message->aggregate_id, &message->event_type, &message->correlation_id,
        &message->payload,      &message->headers,    &message->payload_kind,
        &message->raw};
    for (int column = 0; column < (int)COUNT_OF(fields); column++) {
        struct slice value = pg_value(claimed, row, column);
        if (value.data)
            *fields[column] = *APPEND(task->strings.items, task->strings.count) =
                memory_copy(value.data, value.size);
        message->raw_size = value.size;
    }
    message->attempt = (int)pg_decode_integer(pg_value(claimed, row, COUNT_OF(fields)));
    snprintf(task->token, sizeof task->token, "%s", pg_text(claimed, row, "claim_token"));
    task->suspect = *pg_text(claimed, row, "suspect");
    task->expires_at = expires_at;
    find_trace_context(task);
    return task;
}

void task_free(struct task *task)
{
    list_free(&task->strings);
    free(task->explanation);
    free(task);
}
