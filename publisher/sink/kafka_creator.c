#include "publisher/sink/kafka_creator.h"

#include <uthash.h>

#define TIMEOUT_MS 15000
/* A topic that is still missing this long after an attempt gets another. */
#define AGAIN_MS 3000
/* Kafka refuses a request that would make more than 10,000 records in its metadata log. */
#define MAX_PARTITIONS_PER_ROUND 2000
#define MAX_TOPICS_PER_ROUND 100
/* This bounds memory. A further name waits without an entry, until it is asked for again. */
#define MAX_ENTRIES 2000

struct entry {
    char *name;
    enum { ENTRY_DUE, ENTRY_OPEN, ENTRY_ANSWERED } stage;
    uint64_t answered_at;
    char *trouble; /* Of the latest attempt, or NULL. */
    UT_hash_handle hh;
};

/* One request. It holds copies, since it may outlive the creator. */
struct round {
    struct kafka_creator *creator; /* NULL once that has been freed. */
    rd_kafka_NewTopic_t **topics;
    size_t count;
    struct pairs refusals; /* By the topic's name. */
    struct list created;
    char *failure; /* Of the whole request. */
};

struct kafka_creator {
    const struct outbox_settings *outbox;
    struct kafka_producer *producer;
    struct outage outage;
    struct entry *entries;
    struct round *round; /* The open one. */
    struct timer *timer;
    callback_fn *changed;
    void *data;
};

static void read_results(struct round *round, const rd_kafka_CreateTopics_result_t *result)
{
    size_t count;
    const rd_kafka_topic_result_t **topics = rd_kafka_CreateTopics_result_topics(result, &count);
    for (size_t i = 0; i < count; i++) {
        rd_kafka_resp_err_t code = rd_kafka_topic_result_error(topics[i]);
        const char *name = rd_kafka_topic_result_name(topics[i]);
        const char *said = rd_kafka_topic_result_error_string(topics[i]);
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
            list_add(&round->created, name);
        else if (code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS)
            pairs_set(&round->refusals, name, said ? said : rd_kafka_err2str(code));
    }
}

static void create_blocking(rd_kafka_t *handle, void *data)
{
    struct round *round = data;
    rd_kafka_queue_t *queue = rd_kafka_queue_new(handle);
    rd_kafka_AdminOptions_t *options =
        rd_kafka_AdminOptions_new(handle, RD_KAFKA_ADMIN_OP_CREATETOPICS);
    rd_kafka_AdminOptions_set_request_timeout(options, TIMEOUT_MS, NULL, 0);
    rd_kafka_AdminOptions_set_operation_timeout(options, TIMEOUT_MS / 2, NULL, 0);
    rd_kafka_CreateTopics(handle, round->topics, round->count, options, queue);
    rd_kafka_event_t *event = rd_kafka_queue_poll(queue, -1);
    if (!event || rd_kafka_event_error(event))
        round->failure = memory_text(event ? rd_kafka_event_error_string(event) : "no answer");
    else
        read_results(round, rd_kafka_event_CreateTopics_result(event));
    rd_kafka_event_destroy(event);
    rd_kafka_AdminOptions_destroy(options);
    rd_kafka_queue_destroy(queue);
}

static void take_answer(struct kafka_creator *creator, const struct round *round,
                        struct entry *entry)
{
    const char *refusal =
        round->failure ? round->failure : pairs_get(&round->refusals, entry->name);
    entry->stage = ENTRY_ANSWERED;
    entry->answered_at = timer_now();
    free(entry->trouble);
    entry->trouble = NULL;
    if (list_has(&round->created, entry->name))
        log_write(creator->outage.log, LOG_LEVEL_INFO, creator->outage.subject, "created topic %s",
                  entry->name);
    if (!refusal)
        return;
    struct error error;
    error_set(&error, ERROR_TRANSIENT, "topic %s cannot be created, and its rows wait: %s",
              entry->name, refusal);
    error_hint(&error, "check create_topics, and allow Create on the topic");
    entry->trouble = memory_text(error.message);
    outage_begin(&creator->outage, &error);
}

static void on_created(void *data, bool wanted)
{
    struct round *round = data;
    struct kafka_creator *creator = round->creator;
    (void)wanted; /* What has been created is there, whatever has become of the handle. */
    if (creator) {
        bool troubled = false;
        for (struct entry *entry = creator->entries; entry; entry = entry->hh.next) {
            if (entry->stage == ENTRY_OPEN)
                take_answer(creator, round, entry);
            troubled = troubled || entry->trouble;
        }
        if (!troubled)
            outage_end(&creator->outage);
        creator->round = NULL;
        timer_by(creator->timer, 0);
    }
    rd_kafka_NewTopic_destroy_array(round->topics, round->count);
    free(round->topics);
    pairs_free(&round->refusals);
    list_free(&round->created);
    free(round->failure);
    free(round);
}

static rd_kafka_NewTopic_t *describe(const struct outbox_settings *outbox, const char *name)
{
    const struct creation_settings *creation = &outbox->creation;
    /* The option table keeps both numbers in the range that the library takes. */
    rd_kafka_NewTopic_t *topic =
        rd_kafka_NewTopic_new(name, creation->partitions ? (int)creation->partitions : -1,
                              creation->replicas ? (int)creation->replicas : -1, NULL, 0);
    /* Compaction, for one, would throw dead letters away. */
    bool is_for_letters = outbox->dead_letter_topic && strcmp(name, outbox->dead_letter_topic) == 0;
    for (size_t i = 0; i < creation->config.count && !is_for_letters; i++)
        rd_kafka_NewTopic_set_config(topic, creation->config.items[i].name,
                                     creation->config.items[i].value);
    return topic;
}

static void start_round(struct kafka_creator *creator, struct kafka_client *client)
{
    struct round round = {.creator = creator};
    uint64_t partitions = creator->outbox->creation.partitions;
    for (struct entry *entry = creator->entries;
         entry && round.count < MAX_TOPICS_PER_ROUND &&
         round.count * partitions < MAX_PARTITIONS_PER_ROUND;
         entry = entry->hh.next) {
        if (entry->stage != ENTRY_DUE)
            continue;
        entry->stage = ENTRY_OPEN;
        *APPEND(round.topics, round.count) = describe(creator->outbox, entry->name);
    }
    if (round.count == 0)
        return;
    creator->round = memory_copy(&round, sizeof round);
    kafka_client_call(client, create_blocking, on_created, creator->round);
}

static void forget(struct kafka_creator *creator, struct entry *entry)
{
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the table is freed only with its last entry
    HASH_DEL(creator->entries, entry);
    free(entry->name);
    free(entry->trouble);
    free(entry);
}

static void advance(void *data)
{
    struct kafka_creator *creator = data;
    uint64_t now = timer_now();
    for (struct entry *entry = creator->entries, *next; entry; entry = next) {
        next = entry->hh.next;
        if (entry->stage == ENTRY_ANSWERED && entry->answered_at + 3 * (uint64_t)AGAIN_MS < now)
            forget(creator, entry);
    }
    struct kafka_client *client = kafka_producer_client(creator->producer);
    if (client && !creator->round)
        start_round(creator, client);
    if (creator->entries)
        timer_by(creator->timer, now + AGAIN_MS);
    creator->changed(creator->data);
}

enum topic_state kafka_creator_want(struct kafka_creator *creator, const char *name,
                                    const char **why)
{
    struct entry *entry;
    HASH_FIND_STR(creator->entries, name, entry);
    if (!entry && HASH_COUNT(creator->entries) >= MAX_ENTRIES)
        return TOPIC_UNKNOWN;
    if (!entry) {
        entry = memory_zeroed(1, sizeof *entry);
        *entry = (struct entry){.name = memory_text(name), .stage = ENTRY_DUE};
        HASH_ADD_KEYPTR(hh, creator->entries, entry->name, strlen(name), entry);
        timer_by(creator->timer, 0);
    } else if (entry->stage == ENTRY_ANSWERED && entry->answered_at + AGAIN_MS <= timer_now()) {
        entry->stage = ENTRY_DUE;
        timer_by(creator->timer, 0);
    }
    if (why && entry->trouble)
        *why = entry->trouble;
    return entry->trouble ? TOPIC_BLOCKED : TOPIC_UNKNOWN;
}

struct kafka_creator *kafka_creator_new(const struct surroundings *surroundings,
                                        const struct outbox_settings *outbox,
                                        struct kafka_producer *producer, callback_fn *changed,
                                        void *data)
{
    struct kafka_creator *creator = memory_zeroed(1, sizeof *creator);
    *creator = (struct kafka_creator){
        .outbox = outbox,
        .producer = producer,
        .outage = {.log = surroundings->log, .subject = outbox->table.display},
        .timer = timer_new(surroundings->loop, advance, creator),
        .changed = changed,
        .data = data};
    return creator;
}

void kafka_creator_free(struct kafka_creator *creator)
{
    if (!creator)
        return;
    if (creator->round)
        creator->round->creator = NULL;
    for (struct entry *entry = creator->entries, *next; entry; entry = next) {
        next = entry->hh.next;
        forget(creator, entry);
    }
    timer_free(creator->timer);
    free(creator);
}
