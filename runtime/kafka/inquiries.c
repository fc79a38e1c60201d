#include "runtime/kafka/inquiries.h"

#include "runtime/kafka/describe.h"
#include "runtime/kafka/probe.h"

#define AGAIN_MS 250
#define URGENT_LEADER_TIMEOUT_MS 700
/* For more topics than this, one listing of the cluster is quicker than a request for each. */
#define MAX_BY_NAME 32
#define MAX_PER_ROUND 1000
/* A listing that is kept is renewed this often, unless that would take over a share of the time. */
#define LISTING_MS 1000
#define LISTING_SHARE 20
#define SECOND_OPINION_MS 15000

enum round_kind { ROUND_URGENT, ROUND_SCHEDULED, ROUND_LISTING, ROUND_KINDS };

struct kafka_inquiries {
    struct kafka_topics *topics;
    const struct kafka_settings *settings;
    struct kafka_client *client;   /* NULL while there is none */
    uint64_t next_at[ROUND_KINDS]; /* the earliest; TIMER_NEVER while one is open */
    uint64_t probe_at;             /* when to ask whether any broker answers; 0 for a new handle */
    uint64_t second_opinion_at;    /* TIMER_NEVER while all brokers answer */
    struct error trouble;          /* the library's latest complaint, which explains a failure */
    const struct kafka_inquiry_events *events;
    void *data;
};

struct round {
    struct kafka_inquiries
        *inquiries; /* Only the loop may use it, and only if the round is wanted. */
    enum round_kind kind;
    uint64_t began_at;
    struct kafka_inquiry inquiry;
    struct list listing;
    struct error error;
    /* These two are set if a new handle is to be asked first. */
    const struct kafka_settings *settings;
    struct log *log;
    size_t silences_of_new_handle;
};

/* How many of the round's questions met silence. */
static size_t count_silences(const struct round *round)
{
    size_t silences = 0;
    for (size_t i = 0; i < round->inquiry.count; i++)
        silences += round->inquiry.topics[i].leader_silent;
    return round->error.class == ERROR_NONE ? silences : SIZE_MAX;
}

static void ask_new_handle(struct round *round)
{
    struct kafka_probe probe;
    if (kafka_probe_open(&probe, round->settings, NULL, round->log, &round->error))
        kafka_describe_topics(probe.handle, &round->inquiry, &round->error);
    kafka_probe_close(&probe);
    round->silences_of_new_handle = count_silences(round);
    round->error.class = ERROR_NONE;
    list_free(&round->listing);
    for (size_t i = 0; i < round->inquiry.count; i++)
        round->inquiry.topics[i] =
            (struct kafka_description){.name = round->inquiry.topics[i].name};
}

static void describe_blocking(rd_kafka_t *handle, void *data)
{
    struct round *round = data;
    if (round->settings)
        ask_new_handle(round);
    kafka_describe_topics(handle, &round->inquiry, &round->error);
}

/* Whether a topic with records in flight is given up for a silent leader is for stalls.c to say. */
static void take_silence(struct kafka_topics *topics, const struct round *round,
                         struct kafka_topic *topic, struct error cause)
{
    cause.class = ERROR_CONNECTION;
    if (topic->unresolved && topic->state != TOPIC_BLOCKED)
        return;
    kafka_topics_block(topics, topic, round->kind == ROUND_URGENT ? NULL : &cause);
}

static void take_description(struct kafka_topics *topics, const struct round *round,
                             const struct kafka_description *described)
{
    struct kafka_topic *topic = kafka_topics_find(topics, described->name);
    if (!topic || topic->inquiry != INQUIRY_OPEN || round->kind == ROUND_LISTING)
        return;
    if (round->error.class != ERROR_NONE) {
        kafka_topics_set_inquiry(topics, topic,
                                 round->kind == ROUND_URGENT ? INQUIRY_URGENT : INQUIRY_SCHEDULED);
        return;
    }
    kafka_topics_set_inquiry(topics, topic, INQUIRY_NONE);
    topic->described_at = timer_now();
    topic->missing = described->missing;
    if (described->error.class == ERROR_NONE)
        kafka_topics_learn(topics, topic, described);
    else if (described->leader_silent)
        take_silence(topics, round, topic, described->error);
    else if (described->missing && round->inquiry.listing && topic->state == TOPIC_UNKNOWN &&
             topics->blocked >= KAFKA_MAX_MISSING_ENTRIES)
        kafka_topics_drop_missing(topics, topic);
    else
        kafka_topics_block(topics, topic, &described->error);
}

/* A round can also fail because it went to the one broker that is silent, or because of a quota. */
static void judge_brokers(struct kafka_inquiries *inquiries, const struct round *round)
{
    struct kafka_topics *topics = inquiries->topics;
    if (round->error.class == ERROR_NONE) {
        topics->reachable = true;
        topics->heard_at = timer_now();
        inquiries->probe_at = TIMER_NEVER;
        inquiries->trouble.class = ERROR_NONE;
        outage_end(topics->brokers);
        return;
    }
    inquiries->probe_at = timer_now() + AGAIN_MS;
    if (topics->heard_at > round->began_at + AGAIN_MS || topics->throttled_until > round->began_at)
        return;
    topics->reachable = false;
    outage_begin(topics->brokers, inquiries->trouble.class ? &inquiries->trouble : &round->error);
}

static void finish_round(struct kafka_inquiries *inquiries, struct round *round)
{
    struct kafka_topics *topics = inquiries->topics;
    uint64_t now = timer_now();
    bool answered = round->error.class == ERROR_NONE;
    judge_brokers(inquiries, round);
    for (size_t i = 0; i < round->inquiry.count; i++)
        take_description(topics, round, &round->inquiry.topics[i]);
    if (answered && round->inquiry.listing)
        kafka_topics_take_listing(topics, &round->listing);
    uint64_t rest = answered ? 0 : AGAIN_MS;
    if (answered && round->kind == ROUND_LISTING) {
        rest = LISTING_SHARE * (now - round->began_at);
        rest = rest < LISTING_MS                  ? LISTING_MS
               : rest < 10 * (uint64_t)LISTING_MS ? rest
                                                  : 10 * (uint64_t)LISTING_MS;
    }
    inquiries->next_at[round->kind] = now + rest;

    size_t silences = count_silences(round);
    if (round->settings || (silences && inquiries->second_opinion_at == TIMER_NEVER))
        inquiries->second_opinion_at = silences ? now + SECOND_OPINION_MS : TIMER_NEVER;
    timer_by(topics->timer, 0);
    if (round->settings && round->silences_of_new_handle < silences &&
        topics->throttled_until < round->began_at)
        inquiries->events->wedged(inquiries->data);
    inquiries->events->changed(inquiries->data);
}

static void on_described(void *data, bool wanted)
{
    struct round *round = data;
    if (wanted)
        finish_round(round->inquiries, round);
    for (size_t i = 0; i < round->inquiry.count; i++)
        free(round->inquiry.topics[i].name);
    free(round->inquiry.topics);
    list_free(&round->listing);
    free(round);
}

static void add_name(struct kafka_inquiry *inquiry, const char *name)
{
    APPEND(inquiry->topics, inquiry->count)->name = memory_text(name);
}

/* Takes the topics that are due. Returns whether any other is waiting for an answer. */
static bool choose_topics(struct kafka_topics *topics, enum round_kind kind,
                          struct kafka_inquiry *inquiry, uint64_t now)
{
    enum topic_inquiry wanted = kind == ROUND_URGENT ? INQUIRY_URGENT : INQUIRY_SCHEDULED;
    bool others = false;
    for (struct kafka_topic *topic = topics->all; topic; topic = topic->hh.next) {
        others = others || topic->inquiry == INQUIRY_URGENT || topic->inquiry == INQUIRY_OPEN;
        if (topic->inquiry != wanted || inquiry->count == MAX_PER_ROUND)
            continue;
        if (wanted == INQUIRY_SCHEDULED && topic->describe_at > now) {
            timer_by(topics->timer, topic->describe_at);
            continue;
        }
        add_name(inquiry, topic->name);
        kafka_topics_set_inquiry(topics, topic, INQUIRY_OPEN);
    }
    return others;
}

/* False if there is nothing to ask. */
static bool plan_round(struct kafka_inquiries *inquiries, enum round_kind kind,
                       struct kafka_inquiry *inquiry, uint64_t now)
{
    struct kafka_topics *topics = inquiries->topics;
    if (kind == ROUND_LISTING) {
        for (size_t i = 0; topics->listing.asked_at && i < topics->listing.sample.count; i++)
            add_name(inquiry, topics->listing.sample.items[i]);
        list_free(&topics->listing.sample);
        topics->listing.lacking = 0;
        return topics->listing.asked_at != 0;
    }
    bool others = choose_topics(topics, kind, inquiry, now);
    /* Nothing is sent until a new handle has had its first answer. */
    if (kind == ROUND_URGENT)
        return inquiry->count > 0 || inquiries->probe_at == 0;
    /* A round with topics tells more than a bare probe, which a bootstrap address can answer. */
    if (inquiry->count || others || inquiries->probe_at == 0)
        return inquiry->count > 0;
    timer_by(topics->timer, inquiries->probe_at > now ? inquiries->probe_at : TIMER_NEVER);
    return inquiries->probe_at <= now;
}

static void start_round(struct kafka_inquiries *inquiries, enum round_kind kind, uint64_t now)
{
    struct kafka_topics *topics = inquiries->topics;
    struct kafka_inquiry inquiry = {.leader_timeout_ms = kind == ROUND_URGENT
                                                             ? URGENT_LEADER_TIMEOUT_MS
                                                             : KAFKA_DESCRIBE_TIMEOUT_MS};
    if (!plan_round(inquiries, kind, &inquiry, now))
        return;
    struct round *round = memory_zeroed(1, sizeof *round);
    *round =
        (struct round){.inquiries = inquiries, .kind = kind, .began_at = now, .inquiry = inquiry};
    if (kind == ROUND_LISTING || inquiry.count > MAX_BY_NAME ||
        (kind == ROUND_URGENT && topics->blocked >= KAFKA_MAX_MISSING_ENTRIES))
        round->inquiry.listing = &round->listing;
    if (inquiries->second_opinion_at <= now &&
        (kind == ROUND_SCHEDULED || (kind == ROUND_URGENT && !topics->reachable))) {
        inquiries->second_opinion_at = now + SECOND_OPINION_MS;
        round->settings = inquiries->settings;
        round->log = topics->brokers->log;
    }
    inquiries->next_at[kind] = TIMER_NEVER;
    kafka_client_call(inquiries->client, describe_blocking, on_described, round);
}

void kafka_inquiries_advance(struct kafka_inquiries *inquiries)
{
    if (!inquiries->client)
        return;
    uint64_t now = timer_now();
    kafka_topics_prune(inquiries->topics, now);
    for (enum round_kind kind = 0; kind < ROUND_KINDS; kind++) {
        if (inquiries->next_at[kind] <= now)
            start_round(inquiries, kind, now);
        else
            timer_by(inquiries->topics->timer, inquiries->next_at[kind]);
    }
}

void kafka_inquiries_doubt(struct kafka_inquiries *inquiries, const struct error *trouble)
{
    if (trouble)
        inquiries->trouble = *trouble;
    if (inquiries->probe_at == TIMER_NEVER)
        inquiries->probe_at = timer_now() + AGAIN_MS;
    timer_by(inquiries->topics->timer, inquiries->probe_at);
}

void kafka_inquiries_attach(struct kafka_inquiries *inquiries, struct kafka_client *client)
{
    inquiries->client = client;
    memset(inquiries->next_at, 0, sizeof inquiries->next_at);
    inquiries->probe_at = 0;
    inquiries->second_opinion_at = TIMER_NEVER;
    timer_by(inquiries->topics->timer, 0);
}

struct kafka_inquiries *kafka_inquiries_new(struct kafka_topics *topics,
                                            const struct kafka_settings *settings,
                                            const struct kafka_inquiry_events *events, void *data)
{
    struct kafka_inquiries *inquiries = memory_zeroed(1, sizeof *inquiries);
    *inquiries = (struct kafka_inquiries){
        .topics = topics, .settings = settings, .events = events, .data = data};
    return inquiries;
}

void kafka_inquiries_free(struct kafka_inquiries *inquiries)
{
    free(inquiries);
}
