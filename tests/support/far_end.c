#include "support/far_end.h"

#include <ctype.h>

struct far_end *far_end_new(const struct far_end_type *type, const char *folder, size_t state_size)
{
    struct far_end end = {.type = type,
                          .folder = folder_make(text("%s/far-%s", folder, type->sink)),
                          .port = port_take(),
                          .tls_port = port_take(),
                          .proxy_port = port_take(),
                          .state = memory_zeroed(1, state_size)};
    file_write(text("%s/password", end.folder), FAR_END_PASSWORD "\n");
    return memory_copy(&end, sizeof end);
}

void far_end_forget(struct far_end *end)
{
    for (size_t i = 0; i < end->arrival_count; i++) {
        free(end->arrivals[i].topic);
        free((char *)end->arrivals[i].value.data);
        free(end->arrivals[i].headers);
    }
    free(end->arrivals);
    end->arrivals = NULL;
    end->arrival_count = 0;
}

void far_end_close(struct far_end *end)
{
    if (!end)
        return;
    if (end->type->close)
        end->type->close(end);
    far_end_forget(end);
    list_free(&end->topics);
    free(end->state);
    free(end);
}

const char *far_access_tls_settings(const struct far_access *access, const char *sink)
{
    const char *lines = access->ca_file ? text("%s.ca_file: '%s'\n", sink, access->ca_file) : "";
    return access->cert_file ? text("%s%s.cert_file: '%s'\n%s.key_file: '%s'\n", lines, sink,
                                    access->cert_file, sink, access->key_file)
                             : lines;
}

struct arrival arrival_of(struct slice topic, struct slice value, const char *headers)
{
    return (struct arrival){memory_copy(topic.data, topic.size),
                            {memory_copy(value.data ? value.data : "", value.size), value.size},
                            memory_text(headers)};
}

void arrival_add_header(struct buffer *headers, struct slice name, struct slice value)
{
    if (headers->size == 0)
        buffer_add_char(headers, '\n');
    for (size_t i = 0; i < name.size; i++)
        buffer_add_char(headers, (char)tolower((unsigned char)name.data[i]));
    buffer_add_text(headers, ": ");
    buffer_add(headers, value.data, value.size);
    buffer_add_char(headers, '\n');
}

void far_end_add_topic(struct far_end *end, const char *name, int capacity)
{
    end->type->add_topic(end, name, capacity);
    list_add(&end->topics, name);
}

size_t far_end_collect(struct far_end *end)
{
    end->type->collect(end);
    return end->arrival_count;
}

const struct arrival *far_end_find(struct far_end *end, int64_t sequence)
{
    const char *wanted = text("%lld", (long long)sequence);
    for (size_t i = 0, count = far_end_collect(end); i < count; i++)
        if (slice_is(receiver_header(end->arrivals[i].headers, "sequence"), wanted))
            return &end->arrivals[i];
    return NULL;
}

const char *far_end_settings(const struct far_end *end, int port)
{
    return end->type->settings(
        &(struct far_access){"127.0.0.1", port, NULL, text("%s/password", end->folder)});
}

void far_end_show(struct events *seen, void *data)
{
    struct far_end *end = data;
    for (size_t i = 0, count = far_end_collect(end); i < count; i++) {
        const char *headers = end->arrivals[i].headers;
        if (!receiver_header(headers, "pgcrier_tag").data)
            checker_see(seen, receiver_header(headers, "event_id"),
                        slice_of(end->arrivals[i].topic), receiver_header(headers, "pgcrier-key"),
                        receiver_header(headers, "sequence"), end->arrivals[i].value);
    }
}

struct verdict far_end_judge(struct far_end *end, PGconn *db)
{
    return checker_run_with(db, far_end_show, end);
}
