#include "runtime/kafka/topics.h"

#include "runtime/backoff.h"
#include "runtime/invariant.h"
#include "runtime/kafka/advice.h"
#include "runtime/state.h"

#define FRESH_MS 60000
#define FORGET_MS 600000
#define FORGET_LISTING_MS 60000
#define MAX_RECHECK_MS 5000
/* This bounds memory. A further name stays unknown, without an entry, until it is asked again. */
#define MAX_URGENT 1000
#define SUSPECT_TURN_MS 500
#define SOLE_SUSPECT_FAILURES 5
#define SAMPLE_SIZE 100
#define KAFKA_DEFAULT_MAX_BATCH 1048588

#define TO_DESCRIBED (STATE_TO(TOPIC_READY) | STATE_TO(TOPIC_COMPACTED) | STATE_TO(TOPIC_BLOCKED))

static const struct state_rule TOPIC[] = {
    [TOPIC_UNKNOWN] = {"unknown", TO_DESCRIBED},
    [TOPIC_READY] = {"ready", TO_DESCRIBED | STATE_TO(TOPIC_UNKNOWN)},
    [TOPIC_COMPACTED] = {"compacted", TO_DESCRIBED | STATE_TO(TOPIC_UNKNOWN)},
    [TOPIC_BLOCKED] = {"blocked", TO_DESCRIBED | STATE_TO(TOPIC_UNKNOWN)},
};

static void set_state(struct kafka_topics *topics, struct kafka_topic *topic,
                      enum topic_state state, const char *reason)
{
    if (state == topic->state)
        return;
    topics->blocked -= topic->state == TOPIC_BLOCKED;
    topics->blocked += state == TOPIC_BLOCKED;
    topic->state = state_move(TOPIC, topic->state, state, topic->outage.log, topic->name, reason);
}

void kafka_topics_set_inquiry(struct kafka_topics *topics, struct kafka_topic *topic,
                              enum topic_inquiry inquiry)
{
    topics->urgent -= topic->inquiry == INQUIRY_URGENT;
    topics->urgent += inquiry == INQUIRY_URGENT;
    topic->inquiry = inquiry;
}

void kafka_topics_describe_by(struct kafka_topics *topics, struct kafka_topic *topic, uint64_t when)
{
    if (topic->inquiry == INQUIRY_NONE ||
        (topic->inquiry == INQUIRY_SCHEDULED && when < topic->describe_at)) {
        kafka_topics_set_inquiry(topics, topic, INQUIRY_SCHEDULED);
        topic->describe_at = when;
        timer_by(topics->timer, when);
    }
}

void kafka_topics_describe_urgently(struct kafka_topics *topics, struct kafka_topic *topic)
{
    if (topic->inquiry == INQUIRY_NONE || topic->inquiry == INQUIRY_SCHEDULED) {
        kafka_topics_set_inquiry(topics, topic, INQUIRY_URGENT);
        timer_by(topics->timer, 0);
    }
}

/* Each try of a topic that refuses records costs the producer its handle, so topics that have long
 * been blocked are all tried at the same moment. */
static uint64_t recheck_at(uint64_t failures)
{
    uint64_t delay = backoff_brief(failures + 1, MAX_RECHECK_MS);
    if (delay < MAX_RECHECK_MS * 3 / 4)
        return timer_now() + delay;
    return (timer_now() / MAX_RECHECK_MS + 1) * MAX_RECHECK_MS;
}

void kafka_topics_block(struct kafka_topics *topics, struct kafka_topic *topic,
                        const struct error *cause)
{
    if (cause) {
        struct error advised = *cause;
        kafka_advise(&advised);
        outage_begin(&topic->outage, &advised);
    }
    set_state(topics, topic, TOPIC_BLOCKED, cause ? cause->message : "a leader is slow to answer");
    topic->proven = false;
    /* This also makes the answer to an open inquiry unwanted, for it may be older than the fault.
     */
    kafka_topics_set_inquiry(topics, topic, INQUIRY_NONE);
    kafka_topics_describe_by(topics, topic, cause ? recheck_at(++topic->failures) : 0);
}

static bool is_in_transaction(const struct kafka_topic *topic)
{
    bool used = topic->unresolved > 0;
    for (size_t i = 0; i < topic->queue_count; i++)
        used = used || topic->queues[i].uncommitted;
    return used;
}

void kafka_topics_committed(struct kafka_topics *topics)
{
    for (struct kafka_topic *topic = topics->all; topic; topic = topic->hh.next) {
        if (is_in_transaction(topic))
            kafka_topics_succeeded(topic);
        for (size_t i = 0; i < topic->queue_count; i++)
            topic->queues[i].uncommitted = 0;
    }
}

void kafka_topics_block_suspects(struct kafka_topics *topics, const char *reason)
{
    size_t unproven = 0;
    for (const struct kafka_topic *topic = topics->all; topic; topic = topic->hh.next)
        unproven += is_in_transaction(topic) && !topic->proven;
    uint64_t turn_at = 0;
    for (struct kafka_topic *topic = topics->all; topic; topic = topic->hh.next) {
        if (!is_in_transaction(topic) || topic->state == TOPIC_BLOCKED ||
            (topic->proven && unproven))
            continue;
        struct error cause;
        error_set(&cause, ERROR_TRANSIENT,
                  "a transaction with topic %s has failed, and its rows wait: %s", topic->name,
                  reason);
        /* A sole suspect stays away for longer than it takes to recover from the failure. */
        if (unproven == 1 && topic->failures < SOLE_SUSPECT_FAILURES)
            topic->failures = SOLE_SUSPECT_FAILURES;
        kafka_topics_block(topics, topic, &cause);
        topic->describe_at = topic->describe_at > turn_at ? topic->describe_at : turn_at;
        turn_at =
            topic->describe_at + SUSPECT_TURN_MS * (topic->failures < 4 ? topic->failures : 4);
    }
}

void kafka_topics_learn(struct kafka_topics *topics, struct kafka_topic *topic,
                        const struct kafka_description *described)
{
    topic->partitions = described->partitions;
    while (topic->queue_count < (size_t)topic->partitions)
        (void)APPEND(topic->queues, topic->queue_count);
    if (described->config_known)
        topic->max_batch_bytes = described->max_batch_bytes;
    else if (topic->config != CONFIG_DENIED)
        log_write(topic->outage.log, LOG_LEVEL_WARNING, topic->name,
                  "cannot read the configuration of topic %s, and takes it to be not compacted; "
                  "allow DescribeConfigs on it",
                  topic->name);
    topic->config = described->config_known ? CONFIG_KNOWN : CONFIG_DENIED;
    topic->max_ahead_ms = described->max_ahead_ms;
    topic->max_behind_ms = described->max_behind_ms;
    set_state(topics, topic, described->compacted ? TOPIC_COMPACTED : TOPIC_READY,
              "the brokers have described it");
}

void kafka_topics_succeeded(struct kafka_topic *topic)
{
    if (!topic_state_is_ready(topic->state))
        return;
    topic->failures = 0;
    topic->proven = true;
    outage_end(&topic->outage);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool is_unlisted(const struct kafka_topics *topics, const char *name)
{
    const struct list *names = &topics->listing.names;
    return topics->listing.asked_at &&
           (names->count == 0 ||
            !bsearch(&name, names->items, names->count, sizeof(char *), compare_names));
}

/* Keeps an even sample of the names that are asked for between two listings. */
static void note_unlisted(struct kafka_topics *topics, const char *name)
{
    struct list *sample = &topics->listing.sample;
    topics->listing.asked_at = timer_loop_now(topics->timer);
    /* Random enough, and far cheaper than asking the kernel. */
    uint64_t mixed =
        (++topics->listing.lacking + topics->listing.asked_at) * UINT64_C(0x9e3779b97f4a7c15);
    uint64_t place = (mixed >> 32) % topics->listing.lacking;
    if (place >= SAMPLE_SIZE || list_has(sample, name))
        return;
    if (sample->count == SAMPLE_SIZE)
        list_remove(sample, sample->items[place]);
    list_add(sample, name);
}

void kafka_topics_take_listing(struct kafka_topics *topics, struct list *names)
{
    if (!topics->listing.asked_at)
        return;
    list_free(&topics->listing.names);
    topics->listing.names = *names;
    if (names->count)
        qsort(names->items, names->count, sizeof(char *), compare_names);
    *names = (struct list){0};
}

struct kafka_topic *kafka_topics_find(struct kafka_topics *topics, const char *name)
{
    struct kafka_topic *topic = topics->recent;
    if (!topic || strcmp(topic->name, name) != 0)
        HASH_FIND_STR(topics->all, name, topic);
    topics->recent = topic;
    return topic;
}

static struct kafka_topic *add(struct kafka_topics *topics, const char *name)
{
    struct kafka_topic *topic = memory_zeroed(1, sizeof *topic);
    topic->name = memory_text(name);
    topic->outage = (struct outage){.log = topics->brokers->log, .subject = topic->name};
    topic->max_batch_bytes = KAFKA_DEFAULT_MAX_BATCH;
    HASH_ADD_KEYPTR(hh, topics->all, topic->name, strlen(name), topic);
    return topic;
}

enum topic_state kafka_topics_use(struct kafka_topics *topics, const char *name)
{
    struct kafka_topic *topic = kafka_topics_find(topics, name);
    if (!topic && is_unlisted(topics, name)) {
        note_unlisted(topics, name);
        return TOPIC_BLOCKED;
    }
    if (!topic && topics->urgent >= MAX_URGENT)
        return TOPIC_UNKNOWN;
    topic = topic ? topic : add(topics, name);
    topic->used_at = timer_loop_now(topics->timer);
    if (topic->state == TOPIC_UNKNOWN)
        kafka_topics_describe_urgently(topics, topic);
    else if (topic->inquiry == INQUIRY_NONE && topic->described_at + FRESH_MS < topic->used_at)
        kafka_topics_describe_by(topics, topic, 0);
    return topic->state;
}

const struct error *kafka_topics_why_blocked(struct kafka_topics *topics, const char *name)
{
    struct error *error = &topics->explanation;
    const struct kafka_topic *topic = kafka_topics_find(topics, name);
    if (topic ? topic->state != TOPIC_BLOCKED : !is_unlisted(topics, name))
        return NULL;
    if (topic && outage_is_on(&topic->outage))
        return &topic->outage.cause;
    if (topic) {
        error_set(error, ERROR_CONNECTION,
                  "a leader of topic %s is slow to answer, and its rows wait", name);
    } else {
        error_set(error, ERROR_TRANSIENT, "topic %s does not exist, and its rows wait", name);
        error_hint(error, "create it, or allow Describe on it");
    }
    return error;
}

static void forget(struct kafka_topics *topics, struct kafka_topic *topic)
{
    INVARIANT(topic->unresolved == 0);
    set_state(topics, topic, TOPIC_UNKNOWN, "it is forgotten");
    kafka_topics_set_inquiry(topics, topic, INQUIRY_NONE);
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the table is freed only with its last topic
    HASH_DEL(topics->all, topic);
    topics->recent = NULL;
    if (topic->handle)
        rd_kafka_topic_destroy(topic->handle);
    free(topic->queues);
    free(topic->name);
    free(topic);
}

void kafka_topics_drop_missing(struct kafka_topics *topics, struct kafka_topic *topic)
{
    if (!topics->listing.asked_at) {
        struct error cause;
        error_set(
            &cause, ERROR_TRANSIENT,
            "more topics do not exist than are worth a line each, such as %s; their rows wait",
            topic->name);
        outage_begin(&topics->listing.outage, &cause);
    }
    topics->listing.asked_at = timer_now();
    forget(topics, topic);
}

void kafka_topics_prune(struct kafka_topics *topics, uint64_t now)
{
    for (struct kafka_topic *topic = topics->all, *next; topic; topic = next) {
        next = topic->hh.next;
        if (!topic->unresolved && topic->used_at + FORGET_MS < now)
            forget(topics, topic);
    }
    if (topics->listing.asked_at && topics->listing.asked_at + FORGET_LISTING_MS < now) {
        topics->listing.asked_at = 0;
        list_free(&topics->listing.names);
        outage_end(&topics->listing.outage);
    }
}

void kafka_topics_init(struct kafka_topics *topics, struct outage *brokers, struct timer *timer)
{
    *topics =
        (struct kafka_topics){.brokers = brokers,
                              .timer = timer,
                              .listing.outage = {.log = brokers->log, .subject = brokers->subject}};
}

void kafka_topics_detach(struct kafka_topics *topics)
{
    for (struct kafka_topic *topic = topics->all; topic; topic = topic->hh.next) {
        INVARIANT(topic->unresolved == 0);
        if (topic->handle)
            rd_kafka_topic_destroy(topic->handle);
        topic->handle = NULL;
        for (size_t i = 0; i < topic->queue_count; i++)
            partition_queue_reset(&topic->queues[i]);
        if (topic->state != TOPIC_BLOCKED) {
            set_state(topics, topic, TOPIC_UNKNOWN, "the producer is replaced");
            if (topic->inquiry != INQUIRY_NONE)
                kafka_topics_set_inquiry(topics, topic, INQUIRY_URGENT);
        } else if (topic->inquiry == INQUIRY_OPEN) {
            kafka_topics_set_inquiry(topics, topic, INQUIRY_SCHEDULED);
        }
    }
    topics->reachable = false;
}

void kafka_topics_free(struct kafka_topics *topics)
{
    for (struct kafka_topic *topic = topics->all, *next; topic; topic = next) {
        next = topic->hh.next;
        forget(topics, topic);
    }
    list_free(&topics->listing.names);
    list_free(&topics->listing.sample);
}
