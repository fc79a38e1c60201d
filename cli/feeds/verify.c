#include "cli/feeds/verify.h"

#include "cli/report.h"
#include "consumer/compare.h"
#include "runtime/text.h"

#include <inttypes.h>

static const struct table_name *source_of(const struct settings *settings,
                                          const struct feed_settings *mirror)
{
    if (settings->arguments.source.name)
        return &settings->arguments.source;
    for (size_t i = 0; i < settings->declared.outbox_count; i++) {
        const struct outbox_settings *outbox = &settings->declared.outboxes[i];
        if (outbox->entity.capture.name && !outbox->entity.many &&
            list_has(&mirror->topics, outbox->topic))
            return &outbox->entity.capture;
    }
    return NULL;
}

static void add_comparison(struct buffer *out, bool json, const char *table,
                           const struct comparison *found)
{
    report_begin_entry(out, json, table);
    buffer_format(out,
                  json ? ",\"rows\":%" PRId64 ",\"source_rows\":%" PRId64
                         ",\"differing\":%zu,\"differing_ids\":["
                       : ": %" PRId64 " rows, and %" PRId64 " in its source\n  differing    %zu",
                  found->mirror_rows, found->source_rows, found->differing);
    for (size_t i = 0; i < found->examples.count; i++) {
        buffer_add_text(out, i ? "," : json ? "" : ", among them ids ");
        (json ? text_add_json : text_add_printable)(out, slice_of(found->examples.items[i]));
    }
    buffer_add_text(out, json ? "]}" : "\n");
}

static bool verify_mirror(struct invocation *invocation, const struct feed_settings *mirror,
                          struct buffer *out, bool *sound, struct error *error)
{
    const struct settings *settings = invocation->settings;
    const struct table_name *source = source_of(settings, mirror);
    if (!source)
        return error_set(
            error, ERROR_SETTINGS,
            "say with --source which captured table %s mirrors, and with --source-url where it is",
            mirror->name);
    struct pg_target target = {.url = settings->arguments.source_url, .log = invocation->log};
    struct pg_session *other =
        target.url ? pg_session_open(&invocation->loop, &target, error) : NULL;
    struct comparison found = {0};
    bool fine = (other || !target.url) &&
                compare_mirror(other ? other : invocation->session, source, invocation->session,
                               &mirror->table, &found, error);
    if (fine)
        add_comparison(out, settings->arguments.json, mirror->name, &found);
    *sound = *sound && !found.differing;
    list_free(&found.examples);
    pg_session_close(other);
    return fine;
}

bool feeds_verify(struct invocation *invocation, struct buffer *out, bool *sound,
                  struct error *error)
{
    const struct declared *declared = &invocation->settings->declared;
    bool fine = true;
    for (size_t i = 0; fine && i < declared->feed_count; i++)
        fine = declared->feeds[i].kind != FEED_MIRROR ||
               verify_mirror(invocation, &declared->feeds[i], out, sound, error);
    return fine;
}
