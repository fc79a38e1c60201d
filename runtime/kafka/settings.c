#include "runtime/kafka/settings.h"

#include "runtime/secret.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define FIRST_WITH_KAFKA_4_SCRAM 0x020601ff
/* librdkafka uses it only with its own OIDC client, which some builds lack. */
#define EXTENSIONS "sasl.oauthbearer.extensions"

/* `allowed` holds the harmless values, each between spaces. */
static const struct guarded_property {
    const char *names[2];
    const char *allowed;
    const char *reason;
} GUARDED[] = {
    {{"acks", "request.required.acks"},
     " all -1 ",
     "a row counts as published only once all in-sync replicas have it"},
    {{"enable.idempotence"}, " true t 1 ", "retries would reorder and repeat events"},
    {{"enable.gapless.guarantee"}, " true t 1 ", "an event could overtake one that failed"},
    {{"retries", "message.send.max.retries"}, " 2147483647 ", "outages are waited out"},
    {{"message.timeout.ms", "delivery.timeout.ms"},
     " 0 ",
     "an event could overtake one that timed out; outages are waited out"},
    {{"delivery.report.only.error"}, " false f 0 ", "every acknowledgement is needed"},
    {{"queuing.strategy"}, " fifo ", "events would be reordered"},
    {{"partitioner"},
     " murmur2 murmur2_random consistent consistent_random fnv1a fnv1a_random ",
     "a key must always go to the same partition"},
    {{"transactional.id"}, "", "set delivery: exactly-once, and each outbox gets its own"},
    {{"queue.buffering.max.messages", "queue.buffering.max.kbytes"},
     "",
     "window_size bounds what is queued"},
    {{"bootstrap.servers", "metadata.broker.list"}, "", "use the brokers setting"},
    {{"auto.offset.reset"}, " error ", "an inbox or a mirror would pass over records unseen"},
    {{"isolation.level"}, " read_committed ", "records of aborted transactions would be read"},
    {{"enable.partition.eof"},
     " true t 1 ",
     "pgcrier must know when it has read all that there is"},
    {{"enable.auto.commit", "auto.commit.enable"},
     " false f 0 ",
     "offsets are kept in the database"},
    {{"offset.store.method"}, "", "offsets are kept in the database"},
    {{"group.id"}, "", "pgcrier joins no group, and names the one for exactly-once itself"},
    {{"api.version.request"},
     " true t 1 ",
     "the old protocol has neither headers nor transactions"},
    {{"test.mock.num.brokers"}, "", "rows would be marked as published, and go nowhere"},
};

/* librdkafka also takes a topic's properties with this prefix. */
static const char *plain_name(const char *name)
{
    return strncmp(name, "topic.", 6) == 0 ? name + 6 : name;
}

static const char *property(const struct kafka_settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->properties.count; i++)
        if (strcmp(plain_name(settings->properties.items[i].name), name) == 0)
            return settings->properties.items[i].value;
    return NULL;
}

static bool breaks_promise(const struct guarded_property *guard, const char *name,
                           const char *value)
{
    if (strcmp(name, guard->names[0]) != 0 &&
        (!guard->names[1] || strcmp(name, guard->names[1]) != 0))
        return false;
    char *word = memory_format(" %s ", value);
    bool allowed = !strchr(value, ' ') && strcasestr(guard->allowed, word);
    free(word);
    return !allowed;
}

static bool set(rd_kafka_conf_t *conf, const char *name, const char *value, struct error *error)
{
    char reason[400];
    if (rd_kafka_conf_set(conf, name, value, reason, sizeof reason) == RD_KAFKA_CONF_OK)
        return true;
    return error_set(error, ERROR_SETTINGS, "%s", reason);
}

/* NAME=VALUE between commas, as RFC 7628 allows them. */
static bool split_extensions(const char *text, struct list *extensions)
{
    char *copy = memory_text(text);
    bool valid = true;
    for (char *rest = copy, *value; valid && (value = strsep(&rest, ","));) {
        char *name = strsep(&value, "=");
        name += strspn(name, " ");
        valid = *name && value && strcmp(name, "auth") != 0;
        for (const char *c = name; valid && *c; c++)
            valid = isascii(*c) && isalpha(*c);
        for (const char *c = value; valid && *c; c++)
            valid = isascii(*c) && isprint(*c);
        if (valid) {
            list_add(extensions, name);
            list_add(extensions, value);
        }
    }
    free(copy);
    return valid;
}

static bool check_extensions(const char *text, struct error *error)
{
    struct list extensions = {0};
    bool valid = split_extensions(text, &extensions);
    list_free(&extensions);
    return valid || error_set(error, ERROR_SETTINGS,
                              EXTENSIONS " takes NAME=VALUE pairs between commas, in printable "
                                         "ASCII; a name has only letters, and is not auth");
}

bool kafka_property_check(const char *name, const char *value, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(GUARDED); i++)
        if (breaks_promise(&GUARDED[i], plain_name(name), value))
            return error_set(error, ERROR_SETTINGS, "%s=%s is refused: %s", name, value,
                             GUARDED[i].reason);
    if (strcmp(name, EXTENSIONS) == 0)
        return check_extensions(value, error);
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    bool known = set(conf, name, value, error);
    rd_kafka_conf_destroy(conf);
    return known;
}

void kafka_property_names(struct list *names)
{
    char *table = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&table, &size);
    if (!stream)
        return;
    rd_kafka_conf_properties_show(stream);
    fclose(stream);
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));)
        if (strchr(line, '|'))
            list_add(names, strsep(&line, " "));
    free(table);
}

static bool property_has(const struct kafka_settings *settings, const char *name, const char *part)
{
    const char *value = property(settings, name);
    return value && strcasestr(value, part);
}

static bool uses_mechanism(const struct kafka_settings *settings, const char *name)
{
    return property_has(settings, "sasl.mechanism", name) ||
           property_has(settings, "sasl.mechanisms", name);
}

bool kafka_settings_have_token(const struct kafka_settings *settings)
{
    return settings->token_file || settings->token_command;
}

bool kafka_settings_check_login(const struct kafka_settings *settings, struct error *error)
{
    bool oidc = property_has(settings, "sasl.oauthbearer.method", "oidc");
    if (settings->token_command && (settings->token_file || oidc))
        return error_set(error, ERROR_SETTINGS, "kafka_token_command and %s are both set; keep one",
                         oidc ? "sasl.oauthbearer.method=oidc" : "kafka_token_file");
    if (settings->token_command && !(uses_mechanism(settings, "OAUTHBEARER") &&
                                     property_has(settings, "security.protocol", "SASL")))
        return error_set(error, ERROR_SETTINGS,
                         "kafka_token_command needs -X sasl.mechanism=OAUTHBEARER and -X "
                         "security.protocol=SASL_SSL");
    if (property(settings, EXTENSIONS) && !kafka_settings_have_token(settings) && !oidc)
        return error_set(error, ERROR_SETTINGS,
                         EXTENSIONS " needs a token, from kafka_token_command or kafka_token_file");
    return true;
}

void kafka_settings_extensions(const struct kafka_settings *settings, struct list *extensions)
{
    if (property(settings, EXTENSIONS))
        split_extensions(property(settings, EXTENSIONS), extensions);
}

void kafka_settings_hide_secrets(const struct kafka_settings *settings, struct log *log)
{
    static const char *const MARKS[] = {"password", "secret",      "passphrase",
                                        "key.pem",  "jaas.config", "oauthbearer.config"};
    for (size_t i = 0; i < settings->properties.count; i++)
        for (size_t m = 0; m < COUNT_OF(MARKS); m++)
            if (strcasestr(settings->properties.items[i].name, MARKS[m]))
                log_hide(log, settings->properties.items[i].value);
}

static bool set_all(rd_kafka_conf_t *conf, const struct pairs *pairs, const char *except,
                    struct error *error)
{
    for (size_t i = 0; i < pairs->count; i++)
        if (strcmp(pairs->items[i].name, except) != 0 &&
            !set(conf, pairs->items[i].name, pairs->items[i].value, error))
            return false;
    return true;
}

rd_kafka_conf_t *kafka_settings_configure(const struct kafka_settings *settings,
                                          const struct pairs *defaults, struct log *log,
                                          struct error *error)
{
    const char *const common[][2] = {
        {"bootstrap.servers", settings->brokers},
        {"client.id", "pgcrier"},
        {"allow.auto.create.topics", "false"},
        {"socket.nagle.disable", "true"},
        {"socket.keepalive.enable", "true"},
        {"socket.timeout.ms", "12000"},
        {"socket.connection.setup.timeout.ms", "10000"},
        {"reconnect.backoff.max.ms", "2000"},
    };
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(common); i++)
        ok = set(conf, common[i][0], common[i][1], error);
    ok = ok && set_all(conf, defaults, "", error) &&
         set_all(conf, &settings->properties, kafka_settings_have_token(settings) ? EXTENSIONS : "",
                 error);
    if (ok && settings->password_file) {
        char *password = secret_read(settings->password_file, log, error);
        ok = password && set(conf, "sasl.password", password, error);
        free(password);
    }
    if (ok)
        return conf;
    rd_kafka_conf_destroy(conf);
    return NULL;
}

size_t kafka_settings_max_record(const struct kafka_settings *settings)
{
    const char *value = property(settings, "message.max.bytes");
    return value ? (size_t)strtoull(value, NULL, 0) : 1000000;
}

const char *const PARTITIONER_NAMES[] = {"auto", "murmur2", "crc32", "fnv1a", NULL};

kafka_partitioner_fn *kafka_settings_partitioner(const struct kafka_settings *settings,
                                                 enum kafka_partitioner chosen,
                                                 enum kafka_partitioner fallback)
{
    static kafka_partitioner_fn *const HASHES[] = {
        rd_kafka_msg_partitioner_murmur2, rd_kafka_msg_partitioner_murmur2,
        rd_kafka_msg_partitioner_consistent, rd_kafka_msg_partitioner_fnv1a};
    const char *name = property(settings, "partitioner");
    if (name)
        fallback = strcasestr(name, "consistent") ? PARTITIONER_CRC32
                   : strcasestr(name, "fnv1a")    ? PARTITIONER_FNV1A
                                                  : PARTITIONER_MURMUR2;
    return HASHES[chosen == PARTITIONER_AUTO ? fallback : chosen];
}

bool kafka_settings_explain_login(const struct kafka_settings *settings, struct error *error)
{
    bool too_old =
        uses_mechanism(settings, "SCRAM") && rd_kafka_version() < FIRST_WITH_KAFKA_4_SCRAM;
    if (too_old)
        error_hint(error,
                   "this is librdkafka %s, which cannot log in to Kafka 4 with SCRAM even with the "
                   "right password; use librdkafka 2.6.1 or later, or PLAIN over TLS",
                   rd_kafka_version_str());
    else if (strstr(error->message, "kafka_token_command"))
        error_hint(error, "its output is never shown, so run it by hand, as the same user");
    else
        error_hint(error, "check sasl.mechanism, sasl.username and the password or token");
    return too_old;
}
