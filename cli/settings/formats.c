#include "cli/settings/formats.h"

#include "runtime/codec.h"
#include "runtime/http_client.h"

/* What stands before the schema and the table in a topic's name or template. */
static char *prefix_of(const char *topic)
{
    size_t size = strcspn(topic, "{");
    const char *last = memrchr(topic, '.', size);
    const char *second = last && !topic[size] ? memrchr(topic, '.', (size_t)(last - topic)) : NULL;
    const char *end = topic[size] ? last : second;
    size = end ? (size_t)(end - topic) : size;
    return size ? memory_copy(topic, size) : memory_text("pgcrier");
}

bool formats_complete(struct settings *settings, struct outbox_settings *outbox)
{
    struct debezium_settings *debezium = &outbox->debezium;
    if (outbox->format != FORMAT_DEBEZIUM)
        return false;
    if (!debezium->prefix) {
        debezium->prefix = settings_keep(settings, prefix_of(outbox->topic ? outbox->topic : ""));
        return false;
    }
    if (!outbox->topic)
        outbox->topic =
            settings_keep(settings, memory_format("%s.{schema}.{table}", debezium->prefix));
    return true;
}

static const char *registry_problem(const struct outbox_settings *outbox)
{
    const struct registry_settings *registry = &outbox->registry;
    if (!registry->url)
        return "encoding: avro and protobuf need schema_registry.url";
    if (outbox->sink != SINK_KAFKA)
        return "encoding: avro and protobuf need sink: kafka";
    if (outbox->format == FORMAT_RAYTREE)
        return "format: raytree goes only with encoding: json or msgpack";
    if (outbox->compression != COMPRESSION_NONE)
        return "compression would hide the schema's id from the registry's clients; Kafka's "
               "batches are compressed in any case";
    if (!registry->user != !registry->password_file)
        return "schema_registry.user and schema_registry.password_file need each other";
    if (registry->key_file && !registry->cert_file)
        return "schema_registry.key_file needs schema_registry.cert_file";
    return NULL;
}

const char *formats_problem(const struct outbox_settings *outbox)
{
    if (outbox->format == FORMAT_DEBEZIUM && !outbox->entity.capture.name)
        return "format: debezium needs entity.capture; for Debezium's outbox table, set layout: "
               "debezium";
    if (outbox->tombstones == TOMBSTONES_ALWAYS && !outbox_may_send_tombstones(outbox))
        return "tombstones: true needs sink: kafka or stdout";
    return outbox_uses_registry(outbox) ? registry_problem(outbox) : NULL;
}

bool formats_check_url(const char *key, const char *value, struct error *error)
{
    (void)key;
    if (!http_url_check(value, error))
        return false;
    const char *host = strstr(value, "//");
    return (host && !memchr(host, '@', strcspn(host + 2, "/") + 2) && !strpbrk(value, "?#")) ||
           error_set(error, ERROR_SETTINGS,
                     "it may have no user, password or query; see schema_registry.user");
}
