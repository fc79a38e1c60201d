#include "runtime/kafka/topics.h"

#include "runtime/backoff.h"
#include "runtime/kafka/describe.h"

#define FRESH_MS 60000
#define STALL_MS 3000
#define FORGET_MS 600000
#define MAX_RECHECK_MS 5000
#define PROBE_AGAIN_MS 250
#define TOPICS_PER_ROUND 32
#define KAFKA_DEFAULT_MAX_BATCH 1048588

struct round {
    struct kafka_topics *topics;
    struct kafka_description described[TOPICS_PER_ROUND];
    size_t count;
    struct error error;
};

static void set_state(struct kafka_topics *topics, struct kafka_topic *topic,
                      enum topic_state state)
{
    if (state == TOPIC_BLOCKED && topic->state != TOPIC_BLOCKED) {
        list_add(&topics->blocked, topic->name);
        topics->revision++;
    } else if (state != TOPIC_BLOCKED && topic->state == TOPIC_BLOCKED) {
        list_remove(&topics->blocked, topic->name);
        topics->revision++;
    }
    topic->state = state;
}

static void describe_by(struct kafka_topics *topics, struct kafka_topic *topic, uint64_t when)
{
    topic->describe_at = when < topic->describe_at ? when : topic->describe_at;
    timer_by(topics->timer, when);
}

void kafka_topics_block(struct kafka_topics *topics, struct kafka_topic *topic,
                        const struct error *cause)
{
    outage_begin(&topic->outage, cause);
    set_state(topics, topic, TOPIC_BLOCKED);
    topic->describe_at = TIMER_NEVER;
    describe_by(topics, topic, timer_now() + backoff_brief(++topic->failures + 1, MAX_RECHECK_MS));
}

static void learn(struct kafka_topics *topics, struct kafka_topic *topic,
                  const struct kafka_description *described)
{
    topic->described_at = topic->moved_at = timer_now();
    topic->describe_at = TIMER_NEVER;
    if (described->error.class != ERROR_NONE) {
        kafka_topics_block(topics, topic, &described->error);
        return;
    }
    topic->partitions = described->partitions;
    while (topic->queue_count < (size_t)topic->partitions)
        (void)APPEND(topic->queues, topic->queue_count);
    topic->config_known = described->config_known;
    if (topic->config_known) {
        topic->max_batch_bytes = described->max_batch_bytes;
    } else if (!topic->warned_of_config) {
        topic->warned_of_config = true;
        log_write(topic->outage.log, LOG_LEVEL_WARNING, topic->outage.subject,
                  "cannot read the configuration of topic %s, and takes it to be not compacted; "
                  "allow DescribeConfigs on it",
                  topic->name);
    }
    set_state(topics, topic, described->compacted ? TOPIC_COMPACTED : TOPIC_READY);
}

static void describe_blocking(rd_kafka_t *handle, void *data)
{
    struct round *round = data;
    if (round->count == 0)
        kafka_describe_cluster(handle, &round->error);
    for (size_t i = 0; i < round->count && round->error.class == ERROR_NONE; i++) {
        kafka_describe_topic(handle, &round->described[i]);
        if (round->described[i].error.class == ERROR_CONNECTION)
            round->error = round->described[i].error;
    }
}

static void finish_round(struct kafka_topics *topics, const struct round *round)
{
    topics->describing = false;
    topics->reachable = round->error.class == ERROR_NONE;
    topics->probe = !topics->reachable;
    if (topics->reachable) {
        outage_end(topics->brokers);
        for (size_t i = 0; i < round->count; i++) {
            struct kafka_topic *topic;
            HASH_FIND_STR(topics->all, round->described[i].name, topic);
            if (topic)
                learn(topics, topic, &round->described[i]);
        }
        topics->trouble.class = ERROR_NONE;
    } else {
        outage_begin(topics->brokers, topics->trouble.class ? &topics->trouble : &round->error);
    }
    timer_after(topics->timer, topics->reachable ? 0 : PROBE_AGAIN_MS);
    topics->changed(topics->data);
}

static void on_described(void *data, bool wanted)
{
    struct round *round = data;
    if (wanted)
        finish_round(round->topics, round);
    for (size_t i = 0; i < round->count; i++)
        free(round->described[i].name);
    free(round);
}

static void forget(struct kafka_topics *topics, struct kafka_topic *topic)
{
    set_state(topics, topic, TOPIC_UNKNOWN);
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the table is freed only with its last topic
    HASH_DEL(topics->all, topic);
    topics->recent = NULL;
    if (topic->handle)
        rd_kafka_topic_destroy(topic->handle);
    free(topic->queues);
    free(topic->name);
    free(topic);
}

static uint64_t due_at(const struct kafka_topic *topic)
{
    uint64_t stalled_at = topic->unresolved && topic_state_is_ready(topic->state)
                              ? topic->moved_at + STALL_MS
                              : TIMER_NEVER;
    return stalled_at < topic->describe_at ? stalled_at : topic->describe_at;
}

/* Rows wait for the topics that are unknown, so those come first. Returns when the next is due. */
static uint64_t choose(struct kafka_topics *topics, struct round *round, bool unknown, uint64_t now)
{
    uint64_t next = TIMER_NEVER;
    for (struct kafka_topic *topic = topics->all; topic; topic = topic->hh.next) {
        uint64_t due = due_at(topic);
        if ((topic->state == TOPIC_UNKNOWN) == unknown && due <= now &&
            round->count < TOPICS_PER_ROUND)
            round->described[round->count++].name = memory_text(topic->name);
        next = due < next ? due : next;
    }
    return next;
}

static void on_timer(void *data)
{
    struct kafka_topics *topics = data;
    if (!topics->client || topics->describing)
        return;
    uint64_t now = timer_now();
    for (struct kafka_topic *topic = topics->all, *next; topic; topic = next) {
        next = topic->hh.next;
        if (!topic->unresolved && topic->used_at + FORGET_MS < now)
            forget(topics, topic);
    }
    struct round *round = memory_zeroed(1, sizeof *round);
    round->topics = topics;
    uint64_t next = choose(topics, round, true, now);
    if (round->count == 0)
        choose(topics, round, false, now);
    topics->describing = round->count || topics->probe;
    if (topics->describing) {
        kafka_client_call(topics->client, describe_blocking, on_described, round);
    } else {
        timer_at(topics->timer, next);
        free(round);
    }
}

void kafka_topics_init(struct kafka_topics *topics, uv_loop_t *loop, struct outage *brokers,
                       callback_fn *changed, void *data)
{
    *topics = (struct kafka_topics){.brokers = brokers,
                                    .timer = timer_new(loop, on_timer, topics),
                                    .changed = changed,
                                    .data = data};
}

void kafka_topics_attach(struct kafka_topics *topics, struct kafka_client *client)
{
    for (struct kafka_topic *topic = topics->all; topic; topic = topic->hh.next) {
        if (topic->handle)
            rd_kafka_topic_destroy(topic->handle);
        topic->handle = NULL;
        for (size_t i = 0; i < topic->queue_count; i++)
            partition_queue_reset(&topic->queues[i]);
        if (topic_state_is_ready(topic->state)) {
            topic->state = TOPIC_UNKNOWN;
            topic->describe_at = TIMER_NEVER;
        }
    }
    topics->client = client;
    topics->reachable = topics->describing = false;
    topics->probe = true;
    timer_after(topics->timer, 0);
}

struct kafka_topic *kafka_topics_use(struct kafka_topics *topics, const char *name)
{
    struct kafka_topic *topic = topics->recent;
    if (!topic || strcmp(topic->name, name) != 0)
        HASH_FIND_STR(topics->all, name, topic);
    if (!topic) {
        topic = memory_zeroed(1, sizeof *topic);
        topic->name = memory_text(name);
        topic->outage = (struct outage){.log = topics->brokers->log, .subject = topic->name};
        topic->max_batch_bytes = KAFKA_DEFAULT_MAX_BATCH;
        topic->describe_at = TIMER_NEVER;
        HASH_ADD_KEYPTR(hh, topics->all, topic->name, strlen(name), topic);
    }
    topic->used_at = timer_loop_now(topics->timer);
    if (topic->describe_at == TIMER_NEVER &&
        (topic->state == TOPIC_UNKNOWN || topic->described_at + FRESH_MS < topic->used_at))
        describe_by(topics, topic, 0);
    topics->recent = topic;
    return topic;
}

void kafka_topics_expect(struct kafka_topics *topics, struct kafka_topic *topic)
{
    if (topic->unresolved++ > 0)
        return;
    topic->moved_at = timer_now();
    timer_by(topics->timer, due_at(topic));
}

void kafka_topics_delivered(struct kafka_topics *topics, struct kafka_topic *topic, uint64_t now)
{
    topics->reachable = true;
    topic->moved_at = now;
    topic->failures = 0;
    if (topic_state_is_ready(topic->state))
        outage_end(&topic->outage);
}

void kafka_topics_doubt(struct kafka_topics *topics, const struct error *trouble)
{
    if (trouble)
        topics->trouble = *trouble;
    if (!topics->probe)
        timer_by(topics->timer, timer_now() + PROBE_AGAIN_MS);
    topics->probe = true;
}

void kafka_topics_free(struct kafka_topics *topics)
{
    for (struct kafka_topic *topic = topics->all, *next; topic; topic = next) {
        next = topic->hh.next;
        forget(topics, topic);
    }
    list_free(&topics->blocked);
    timer_free(topics->timer);
}
