#include "runtime/kafka/stalls.h"

#include "runtime/kafka/ping.h"
#include "runtime/random.h"

#include <inttypes.h>

#define LOOK_MS 200
/* Records that have not moved for this long are stalled. Giving a transaction up costs no
 * duplicate, and all of its topics wait for it, so that is looked into sooner. */
#define STALL_MS 1000
#define TRANSACTION_STALL_MS 400
/* A slow link is silent too, so each silence within the minute doubles the time that a ping gets.
 */
#define PING_MS 600
#define MAX_DOUBLINGS 5
#define SILENCES_COUNT_FOR_MS 60000
/* Kafka takes a broker for dead after 9 s. */
#define ELECTION_MS 13000
/* How long records may stall though their leaders answer. */
#define PATIENT_MS 4000
#define IMPATIENT_MS 1200
#define MAX_STALLED 32
#define MAX_WITNESSES 8

struct kafka_stalls {
    struct kafka_topics *topics;
    struct kafka_client *client;
    bool transactional;
    bool asking;
    bool unexplained;
    struct timer *timer;
    callback_fn *blocked;
    void *data;
};

/* The stalled topics come first. The others are witnesses: they show who would gain by giving up.
 */
struct round {
    struct kafka_stalls *stalls;
    struct kafka_ping pings[MAX_STALLED + MAX_WITNESSES];
    size_t stalled;
    size_t count;
    struct list names; /* which the pings point to */
    unsigned doublings;
    uint64_t began_at;
};

/* Since when one of its partitions has had no acknowledgement; TIMER_NEVER if none waits for one.
 */
static uint64_t waiting_since(const struct kafka_topics *topics, const struct kafka_topic *topic)
{
    uint64_t since = TIMER_NEVER;
    for (size_t i = 0; topic->unresolved && i < topic->queue_count; i++)
        if (topic->queues[i].in_flight && topic->queues[i].moved_at < since)
            since = topic->queues[i].moved_at;
    return since > topics->throttled_until ? since : topics->throttled_until;
}

static void block_for_silence(struct kafka_stalls *stalls, struct kafka_topic *topic,
                              uint64_t waited)
{
    log_write(topic->outage.log, LOG_LEVEL_WARNING, topic->name,
              "a leader of topic %s has not answered for %" PRIu64 " ms; taking its records back",
              topic->name, waited);
    topic->stall.silences += topic->stall.silences < MAX_DOUBLINGS;
    topic->stall.silent_at = timer_now();
    kafka_topics_block(stalls->topics, topic, NULL);
}

static void block_for_no_progress(struct kafka_stalls *stalls, struct kafka_topic *topic,
                                  const char *complaint)
{
    struct error cause;
    error_set(&cause, ERROR_TRANSIENT,
              "topic %s takes no records though its leaders answer, and its rows wait%s%s",
              topic->name, complaint ? ": " : "", complaint ? complaint : "");
    error_hint(&cause, "the producer is replaced; if that does not help, see the brokers' logs");
    /* The first handle does not say why it retries, so the second one's word is news. */
    if (complaint && topic->failures == 1 &&
        strcmp(cause.message, topic->outage.cause.message) != 0)
        log_error(topic->outage.log, topic->name, &cause);
    stalls->unexplained = true;
    kafka_topics_block(stalls->topics, topic, &cause);
}

/* A topic that has failed before is given little time, but now and then it gets the full time. */
static uint64_t patience(const struct kafka_stalls *stalls, const struct kafka_topic *topic,
                         bool others_wait)
{
    bool suspect = topic->failures ? topic->failures % 4 != 3 : stalls->transactional;
    return suspect && others_wait ? IMPATIENT_MS : PATIENT_MS;
}

static void judge(struct kafka_stalls *stalls, const struct round *round)
{
    struct kafka_topics *topics = stalls->topics;
    uint64_t now = timer_now();
    bool others_wait = false;
    for (size_t i = 0; i < round->count; i++) {
        others_wait = others_wait || (i >= round->stalled && round->pings[i].answered);
        topics->heard_at = round->pings[i].answered ? round->began_at : topics->heard_at;
    }
    char *complaint = NULL;
    for (size_t i = 0; i < round->stalled; i++) {
        struct kafka_topic *topic = kafka_topics_find(topics, round->pings[i].topic);
        uint64_t since = topic ? waiting_since(topics, topic) : TIMER_NEVER;
        if (!topic || since >= round->began_at || !topic_state_is_ready(topic->state))
            continue;
        bool answered = round->pings[i].answered;
        topic->stall.answers =
            answered ? (topic->stall.since == since) * topic->stall.answers + 1 : 0;
        topic->stall.since = since;
        if (!answered && (others_wait || (topics->reachable && now - since > ELECTION_MS &&
                                          topic->described_at > since + ELECTION_MS / 2))) {
            block_for_silence(stalls, topic, now - since);
        } else if (topic->stall.answers > 1 && now - since > patience(stalls, topic, others_wait)) {
            complaint = complaint ? complaint : kafka_client_take_complaint(stalls->client);
            block_for_no_progress(stalls, topic, complaint);
        } else {
            kafka_topics_describe_by(topics, topic, topic->described_at + STALL_MS);
        }
    }
    free(complaint);
}

static void ping_blocking(rd_kafka_t *handle, void *data)
{
    struct round *round = data;
    kafka_ping_all(handle, round->pings, round->count, PING_MS << round->doublings);
}

static void on_pinged(void *data, bool wanted)
{
    struct round *round = data;
    if (wanted) {
        struct kafka_stalls *stalls = round->stalls;
        size_t blocked_before = stalls->topics->blocked;
        stalls->asking = false;
        judge(stalls, round);
        timer_after(stalls->timer, LOOK_MS);
        if (stalls->topics->blocked != blocked_before)
            stalls->blocked(stalls->data);
    }
    list_free(&round->names);
    free(round);
}

static void add_ping(struct round *round, const struct kafka_topic *topic)
{
    list_add(&round->names, topic->name);
    round->pings[round->count] =
        (struct kafka_ping){round->names.items[round->count], 0, topic->partitions};
    round->count++;
}

/* Of many ready topics each round takes another random few. */
static void add_witnesses(struct round *round, const struct kafka_topics *topics,
                          uint64_t stalled_before)
{
    const struct kafka_topic *chosen[MAX_WITNESSES];
    size_t seen = 0;
    for (const struct kafka_topic *topic = topics->all; topic; topic = topic->hh.next) {
        if (!topic_state_is_ready(topic->state) || waiting_since(topics, topic) < stalled_before)
            continue;
        size_t place = seen < MAX_WITNESSES ? seen : random_bits() % (seen + 1);
        if (place < MAX_WITNESSES)
            chosen[place] = topic;
        seen++;
    }
    for (size_t i = 0; i < seen && i < MAX_WITNESSES; i++)
        add_ping(round, chosen[i]);
}

static void look(void *data)
{
    struct kafka_stalls *stalls = data;
    if (!stalls->client || stalls->asking)
        return;
    struct round round = {.stalls = stalls, .began_at = timer_now()};
    uint64_t stalled_before =
        round.began_at - (stalls->transactional ? TRANSACTION_STALL_MS : STALL_MS);
    for (struct kafka_topic *topic = stalls->topics->all; topic; topic = topic->hh.next) {
        if (topic->unresolved)
            kafka_stalls_watch(stalls);
        if (waiting_since(stalls->topics, topic) >= stalled_before || round.count == MAX_STALLED)
            continue;
        if (topic->stall.silent_at + SILENCES_COUNT_FOR_MS < round.began_at)
            topic->stall.silences = 0;
        round.doublings =
            topic->stall.silences > round.doublings ? topic->stall.silences : round.doublings;
        add_ping(&round, topic);
    }
    if (round.count == 0)
        return;
    round.stalled = round.count;
    add_witnesses(&round, stalls->topics, stalled_before);
    stalls->asking = true;
    kafka_client_call(stalls->client, ping_blocking, on_pinged, memory_copy(&round, sizeof round));
}

struct kafka_stalls *kafka_stalls_new(uv_loop_t *loop, struct kafka_topics *topics,
                                      bool transactional, callback_fn *blocked, void *data)
{
    struct kafka_stalls *stalls = memory_zeroed(1, sizeof *stalls);
    *stalls = (struct kafka_stalls){.topics = topics,
                                    .transactional = transactional,
                                    .timer = timer_new(loop, look, stalls),
                                    .blocked = blocked,
                                    .data = data};
    return stalls;
}

void kafka_stalls_attach(struct kafka_stalls *stalls, struct kafka_client *client)
{
    stalls->client = client;
    stalls->asking = false;
}

void kafka_stalls_watch(struct kafka_stalls *stalls)
{
    timer_by(stalls->timer, timer_loop_now(stalls->timer) + LOOK_MS);
}

bool kafka_stalls_unexplained(struct kafka_stalls *stalls)
{
    bool unexplained = stalls->unexplained;
    stalls->unexplained = false;
    return unexplained;
}

void kafka_stalls_free(struct kafka_stalls *stalls)
{
    timer_free(stalls->timer);
    free(stalls);
}
