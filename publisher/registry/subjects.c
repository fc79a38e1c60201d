#include "publisher/registry/subjects.h"

#include "publisher/registry/registry.h"
#include "runtime/backoff.h"
#include "runtime/outage.h"

#include <uthash.h>

#define MAX_RETRY_MS 5000
/* The rows with a refused schema may have been deleted. To find out, it is forgotten this often. */
#define FORGET_MS 20000

struct registered {
    uint64_t fingerprint;
    bool for_relaxed; /* It is for records that were written as relaxed. */
    struct schema_ids ids;
};

/* The texts are copies, since the records that need them may go meanwhile. */
struct registration {
    const struct encoding_type *encoding;
    char *key;     /* NULL if there is none, or once it is registered. */
    char *value;   /* NULL while no registration is under way. */
    char *relaxed; /* NULL if it would be the same. */
    struct registered result;
    uint64_t began_at;
    uint64_t failures;
};

struct topic {
    struct subjects *subjects;
    char *name;
    struct registered *known;
    size_t known_count;
    struct registration registration;
    struct timer *retry; /* NULL until it is needed. */
    char *trouble;       /* The latest failure, until a registration succeeds. */
    UT_hash_handle hh;
};

struct subjects {
    uv_loop_t *loop;
    struct registry *registry;
    struct outage outage; /* One for all topics, so that a thousand do not log a line each. */
    size_t troubled;
    struct topic *topics;
    struct topic *recent;
    callback_fn *changed;
    void *data;
};

static struct topic *find(struct subjects *subjects, const char *name)
{
    struct topic *topic = subjects->recent;
    if (!topic || strcmp(topic->name, name) != 0)
        HASH_FIND_STR(subjects->topics, name, topic);
    subjects->recent = topic;
    return topic;
}

static void end_registration(struct registration *registration)
{
    free(registration->key);
    free(registration->value);
    free(registration->relaxed);
    *registration = (struct registration){0};
}

static void set_trouble(struct topic *topic, const struct error *error)
{
    struct subjects *subjects = topic->subjects;
    subjects->troubled += error != NULL;
    subjects->troubled -= topic->trouble != NULL;
    free(topic->trouble);
    topic->trouble =
        error ? memory_format("rows for topic %s wait, because %s", topic->name, error->message)
              : NULL;
    if (error)
        outage_begin(&subjects->outage, error);
    else if (subjects->troubled == 0)
        outage_end(&subjects->outage);
}

static void on_answer(void *data, struct registry_answer answer);

static void ask(struct topic *topic)
{
    const struct registration *registration = &topic->registration;
    bool falls_back = registration->result.ids.relaxed && registration->relaxed;
    registry_register(topic->subjects->registry, registration->encoding,
                      memory_format("%s-%s", topic->name, registration->key ? "key" : "value"),
                      memory_text(registration->key ? registration->key
                                  : falls_back      ? registration->relaxed
                                                    : registration->value),
                      on_answer, topic);
}

static void retry(void *data)
{
    struct topic *topic = data;
    if (timer_now() < topic->registration.began_at + FORGET_MS) {
        ask(topic);
        return;
    }
    end_registration(&topic->registration);
    topic->subjects->changed(topic->subjects->data);
}

static void take_failure(struct topic *topic, const struct error *error)
{
    struct registration *registration = &topic->registration;
    registration->result.ids.relaxed = registration->result.for_relaxed;
    set_trouble(topic, error);
    if (!topic->retry)
        topic->retry = timer_new(topic->subjects->loop, retry, topic);
    timer_after(topic->retry, backoff_brief(++registration->failures, MAX_RETRY_MS));
}

static void on_answer(void *data, struct registry_answer answer)
{
    struct topic *topic = data;
    struct registration *registration = &topic->registration;
    struct schema_ids *ids = &registration->result.ids;
    if (answer.incompatible && !registration->key && registration->relaxed && !ids->relaxed) {
        ids->relaxed = true;
        ask(topic);
        return;
    }
    if (answer.error) {
        take_failure(topic, answer.error);
    } else if (registration->key) {
        ids->key = answer.id;
        free(registration->key);
        registration->key = NULL;
        ask(topic);
        return;
    } else {
        ids->value = answer.id;
        *APPEND(topic->known, topic->known_count) = registration->result;
        end_registration(registration);
        set_trouble(topic, NULL);
    }
    topic->subjects->changed(topic->subjects->data);
}

static char *schema_text(const struct topic *topic, const struct node *root, bool relaxed)
{
    struct buffer text = {0};
    topic->registration.encoding->add_schema(&text, root, topic->name, relaxed);
    return buffer_take(&text);
}

static void begin_registration(struct topic *topic, const struct record_schemas *schemas)
{
    struct registration *registration = &topic->registration;
    *registration = (struct registration){
        .encoding = schemas->encoding,
        .result = {schemas->fingerprint, schemas->relaxed, {.relaxed = schemas->relaxed}},
        .began_at = timer_now()};
    registration->key = schemas->key ? schema_text(topic, schemas->key, false) : NULL;
    registration->value = schema_text(topic, schemas->value, schemas->relaxed);
    char *relaxed = schema_text(topic, schemas->value, true);
    if (strcmp(relaxed, registration->value) != 0)
        registration->relaxed = relaxed;
    else
        free(relaxed);
    ask(topic);
}

const struct schema_ids *subjects_ids(struct subjects *subjects, const char *name,
                                      const struct record_schemas *schemas)
{
    struct topic *topic = find(subjects, name);
    if (!topic) {
        topic = memory_zeroed(1, sizeof *topic);
        *topic = (struct topic){.subjects = subjects, .name = memory_text(name)};
        HASH_ADD_KEYPTR(hh, subjects->topics, topic->name, strlen(name), topic);
    }
    for (size_t i = topic->known_count; i-- > 0;)
        if (topic->known[i].fingerprint == schemas->fingerprint &&
            topic->known[i].for_relaxed == schemas->relaxed)
            return &topic->known[i].ids;
    if (!topic->registration.value)
        begin_registration(topic, schemas);
    return NULL;
}

enum topic_state subjects_topic(struct subjects *subjects, const char *name, const char **why)
{
    const struct topic *topic = find(subjects, name);
    if (!topic || !topic->registration.value)
        return TOPIC_READY;
    if (why && topic->trouble)
        *why = topic->trouble;
    return topic->trouble ? TOPIC_BLOCKED : TOPIC_UNKNOWN;
}

struct subjects *subjects_new(uv_loop_t *loop, const struct registry_settings *settings,
                              struct log *log, callback_fn *changed, void *data)
{
    struct subjects subjects = {.loop = loop,
                                .registry = registry_new(loop, settings, log),
                                .outage = {.log = log, .subject = "schema registry"},
                                .changed = changed,
                                .data = data};
    return memory_copy(&subjects, sizeof subjects);
}

void subjects_free(struct subjects *subjects)
{
    if (!subjects)
        return;
    registry_free(subjects->registry);
    struct topic *topic = subjects->topics;
    HASH_CLEAR(hh, subjects->topics);
    while (topic) {
        struct topic *next = topic->hh.next;
        end_registration(&topic->registration);
        if (topic->retry)
            timer_free(topic->retry);
        free(topic->known);
        free(topic->trouble);
        free(topic->name);
        free(topic);
        topic = next;
    }
    free(subjects);
}
