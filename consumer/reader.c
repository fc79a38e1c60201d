#include "consumer/reader.h"

#include "consumer/fetcher.h"
#include "consumer/survey.h"
#include "consumer/witness.h"

#define SURVEY_MS 5000
#define SURVEY_AGAIN_MS 1000
/* An idle topic could be replaced by one of just the same length, which only a look reveals. */
#define SURVEYS_BETWEEN_AUDITS 4
/* How long clients may get nowhere before they are replaced. */
#define PATIENCE_MS 12000
#define LEAST_EXPANSION (32 << 20)
#define FETCH_BYTES (512 << 10)
/* How many times its size a response may expand to. */
#define BUDGET_FACTOR 6

enum knowledge { TOPICS_UNKNOWN, TOPICS_INCOMPLETE, TOPICS_KNOWN };

struct reader {
    const struct surroundings *surroundings;
    struct partitions *partitions;
    struct outage *topics;
    struct timer *timer;
    struct kafka_client *fetching, *asking;
    struct kafka_inflow *fetching_inflow, *asking_inflow; /* The clients free them. */
    struct fetcher *fetcher;
    struct witness *witness;
    uint64_t opened_at;
    const char *broken; /* Why it should be replaced. */
    struct error complaint;

    struct survey *survey; /* While one is open. */
    bool survey_is_stale;  /* A fresh one has been asked for since it began. */
    int64_t survey_time;   /* When it began, in ms since 1970. */
    enum knowledge knowledge;
    uint64_t survey_at;
    uint64_t surveys;
};

static void on_served(void *data)
{
    timer_by(((struct reader *)data)->timer, 0);
}

static void on_troubled(rd_kafka_resp_err_t code, const struct error *error, void *data)
{
    struct reader *reader = data;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        reader->complaint = *error;
    if (reader->knowledge == TOPICS_KNOWN && reader->survey_at > timer_now() + SURVEY_AGAIN_MS)
        reader->survey_at = timer_now() + SURVEY_AGAIN_MS;
    /* The next clients read the secrets again. */
    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__FATAL) {
        outage_begin(reader->surroundings->brokers, error);
        reader->broken = "the brokers have refused the client";
    }
}

static void set_number(struct pairs *defaults, const char *name, size_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%zu", number);
    pairs_set(defaults, name, text);
}

static size_t fetch_size(const struct reader *reader)
{
    const char *asked = pairs_get(&reader->surroundings->kafka->properties, "fetch.max.bytes");
    return asked ? strtoul(asked, NULL, 0) : FETCH_BYTES;
}

/* librdkafka refuses a smaller fetch than this, although a larger batch comes whole all the same.
 */
static void allow_small_fetches(const struct reader *reader, rd_kafka_conf_t *conf)
{
    char size[24];
    snprintf(size, sizeof size, "%zu", fetch_size(reader));
    rd_kafka_conf_set(conf, "message.max.bytes", size, NULL, 0);
}

static void configure_fetching(rd_kafka_conf_t *conf, void *data)
{
    struct reader *reader = data;
    allow_small_fetches(reader, conf);
    kafka_inflow_configure(reader->fetching_inflow, conf);
    fetcher_configure(&reader->fetcher, conf);
}

static void configure_asking(rd_kafka_conf_t *conf, void *data)
{
    struct reader *reader = data;
    allow_small_fetches(reader, conf);
    kafka_inflow_configure(reader->asking_inflow, conf);
    witness_configure(conf);
}

static struct kafka_client *open_client(struct reader *reader, const struct kafka_events *events,
                                        struct kafka_inflow **inflow)
{
    struct pairs defaults = {0};
    const struct surroundings *surroundings = reader->surroundings;
    size_t record = kafka_settings_max_record(surroundings->kafka);
    size_t largest = reader->partitions->settings->max_size;
    size_t fetch = fetch_size(reader) > record ? fetch_size(reader) : record;
    largest = 2 * (largest > fetch ? largest : fetch);
    largest = largest < INT32_MAX ? largest : INT32_MAX;
    pairs_set(&defaults, "enable.auto.commit", "false");
    pairs_set(&defaults, "enable.partition.eof", "true");
    pairs_set(&defaults, "auto.offset.reset", "error");
    pairs_set(&defaults, "fetch.error.backoff.ms", "25");
    /* The inflow bounds the queue. */
    pairs_set(&defaults, "queued.min.messages", "10000000");
    pairs_set(&defaults, "queued.max.messages.kbytes", "2000000");
    /* So that a fetch brings records for every connection that writes. */
    set_number(&defaults, "max.partition.fetch.bytes", FETCH_BYTES / 2);
    set_number(&defaults, "fetch.max.bytes", FETCH_BYTES);
    set_number(&defaults, "receive.message.max.bytes",
               largest > LEAST_EXPANSION ? largest : LEAST_EXPANSION);
    struct error error;
    *inflow = kafka_inflow_new();
    struct kafka_client *client =
        kafka_client_open(surroundings->loop, RD_KAFKA_CONSUMER, surroundings->kafka, &defaults,
                          surroundings->log, events, reader, &error);
    if (client) {
        kafka_client_keep(client, kafka_inflow_free, *inflow);
    } else {
        kafka_inflow_free(*inflow);
        outage_begin(surroundings->brokers, &error);
    }
    pairs_free(&defaults);
    return client;
}

struct reader *reader_open(const struct surroundings *surroundings, struct partitions *partitions,
                           const struct target *target, struct outage *topics, struct timer *timer)
{
    struct reader *reader = memory_zeroed(1, sizeof *reader);
    *reader = (struct reader){.surroundings = surroundings,
                              .partitions = partitions,
                              .topics = topics,
                              .timer = timer,
                              .opened_at = timer_now()};
    static const struct kafka_events FETCHING = {
        .troubled = on_troubled, .served = on_served, .configure = configure_fetching};
    static const struct kafka_events ASKING = {
        .troubled = on_troubled, .served = on_served, .configure = configure_asking};
    reader->fetching = open_client(reader, &FETCHING, &reader->fetching_inflow);
    reader->asking = reader->fetching ? open_client(reader, &ASKING, &reader->asking_inflow) : NULL;
    if (!reader->asking) {
        if (reader->fetching)
            kafka_client_close(reader->fetching);
        free(reader);
        return NULL;
    }
    reader->fetcher = fetcher_new(reader->fetching, reader->fetching_inflow,
                                  BUDGET_FACTOR * fetch_size(reader), partitions, target);
    reader->witness = witness_new(surroundings->loop, kafka_client_handle(reader->asking),
                                  reader->asking_inflow, partitions, target, timer);
    return reader;
}

static void report_survey(struct reader *reader, const struct kafka_description *troubled)
{
    struct outage *brokers = reader->surroundings->brokers;
    if (troubled && troubled->error.class == ERROR_CONNECTION) {
        outage_begin(brokers, reader->complaint.class ? &reader->complaint : &troubled->error);
        return;
    }
    outage_end(brokers);
    if (!troubled) {
        outage_end(reader->topics);
        return;
    }
    /* The description speaks of rows that wait to be published. */
    struct error error = troubled->error;
    if (troubled->missing)
        error_set(&error, ERROR_TRANSIENT, "topic %s does not exist", troubled->name);
    outage_begin(reader->topics, &error);
}

static int64_t tombstone_ms_of(const struct kafka_description *topic)
{
    if (!topic->config_known)
        return TOMBSTONES_UNKNOWN;
    return !topic->compacted         ? TOMBSTONES_FOREVER
           : topic->tombstone_ms > 0 ? topic->tombstone_ms
                                     : 1;
}

static void survey_topic(struct reader *reader, const struct survey *survey, size_t index,
                         uint64_t now)
{
    const struct kafka_description *topic = &survey->topics[index];
    struct partitions *partitions = reader->partitions;
    if ((topic->partitions || topic->missing) &&
        !partitions_resize(partitions, index, topic->partitions, now))
        reader->broken = "a topic has been deleted";
    for (size_t i = 0; i < partitions->count && topic->partitions; i++) {
        struct partition *partition = partitions->items[i];
        if (strcmp(partition_topic(partition), topic->name) != 0)
            continue;
        partition_surveyed(partition, survey_end(survey, topic->name, partition_number(partition)),
                           (struct currency){reader->survey_time, tombstone_ms_of(topic)}, now);
        if (reader->surveys % SURVEYS_BETWEEN_AUDITS == 0)
            partition_audit(partition);
    }
}

static void take_survey(struct reader *reader, const struct survey *survey)
{
    uint64_t now = timer_now();
    const struct kafka_description *troubled = NULL;
    reader->surveys++;
    for (size_t i = 0; i < survey->names.count; i++) {
        survey_topic(reader, survey, i, now);
        if (!troubled && !survey->topics[i].partitions)
            troubled = &survey->topics[i];
    }
    report_survey(reader, troubled);
    const struct partition *idlest = partitions_idlest(reader->partitions, now);
    if (!troubled && idlest && partition_idle_ms(idlest, now) < SURVEY_MS)
        reader->complaint = (struct error){0};
    reader->knowledge = reader->survey_is_stale ? TOPICS_UNKNOWN
                        : troubled              ? TOPICS_INCOMPLETE
                                                : TOPICS_KNOWN;
    reader->survey_at =
        reader->survey_is_stale ? 0 : now + (troubled ? SURVEY_AGAIN_MS : SURVEY_MS);
    reader->survey = NULL;
    timer_by(reader->timer, 0);
}

struct errand {
    struct reader *reader;
    struct survey *survey;
};

static void survey_blocking(rd_kafka_t *handle, void *data)
{
    survey_run(((struct errand *)data)->survey, handle);
}

static void on_surveyed(void *data, bool wanted)
{
    struct errand *errand = data;
    if (wanted)
        take_survey(errand->reader, errand->survey);
    survey_free(errand->survey);
    free(errand);
}

static void begin_survey(struct reader *reader)
{
    reader->survey = survey_new(&reader->partitions->settings->topics);
    reader->survey_is_stale = false;
    reader->survey_time = reader->partitions->context.clock_ms;
    struct errand errand = {reader, reader->survey};
    kafka_client_call(reader->asking, survey_blocking, on_surveyed,
                      memory_copy(&errand, sizeof errand));
}

static const char *find_standstill(const struct reader *reader, uint64_t now)
{
    if (now < reader->opened_at + PATIENCE_MS || outage_is_on(reader->surroundings->brokers))
        return NULL;
    if (witness_waiting_ms(reader->witness, now) > PATIENCE_MS / 2)
        return "a look at an anchor gets no answer";
    const struct holding_sums *sums = &reader->partitions->context.held;
    for (size_t i = 0; !sums->records && i < reader->partitions->count; i++)
        if (partition_is_starved(reader->partitions->items[i]) &&
            partition_idle_ms(reader->partitions->items[i], now) > PATIENCE_MS)
            return "records wait, and none is fetched";
    return NULL;
}

const char *reader_advance(struct reader *reader)
{
    uint64_t now = timer_now();
    if (reader->broken)
        return reader->broken;
    uv_timeval64_t clock;
    uv_gettimeofday(&clock);
    reader->partitions->context.clock_ms = clock.tv_sec * 1000 + clock.tv_usec / 1000;
    if (!reader->survey && now >= reader->survey_at)
        begin_survey(reader);
    if (!reader->survey)
        timer_by(reader->timer, reader->survey_at);
    /* A look that waits for the rest of a response speaks for all of it. */
    bool taking = fetcher_advance(reader->fetcher, now);
    witness_advance(reader->witness, !taking, now);
    return find_standstill(reader, now);
}

const char *reader_breakage(const struct reader *reader)
{
    return reader->broken;
}

void reader_resurvey(struct reader *reader)
{
    reader->knowledge = TOPICS_UNKNOWN;
    reader->survey_is_stale = true;
    reader->survey_at = 0;
}

bool reader_knows_topics(const struct reader *reader)
{
    return reader->knowledge == TOPICS_KNOWN;
}

void reader_progressed(struct reader *reader)
{
    uint64_t now = timer_now();
    if (fetcher_take_pressure(reader->fetcher))
        for (size_t i = 0; i < reader->partitions->count; i++)
            partition_excuse(reader->partitions->items[i], now);
}

int64_t reader_lag(const struct reader *reader)
{
    int64_t sum = 0;
    for (size_t i = 0; i < reader->partitions->count; i++) {
        int64_t lag = partition_lag(reader->partitions->items[i], fetcher_end(reader->fetcher, i));
        if (lag < 0)
            return -1;
        sum += lag;
    }
    return reader_knows_topics(reader) ? sum : -1;
}

const char *reader_complaint(const struct reader *reader)
{
    return reader->complaint.message;
}

void reader_close(struct reader *reader, const char *reason)
{
    for (size_t i = 0; i < reader->partitions->count; i++)
        partition_halt(reader->partitions->items[i], reason);
    witness_free(reader->witness);
    fetcher_free(reader->fetcher);
    kafka_client_close(reader->asking);
    kafka_client_close(reader->fetching);
    free(reader);
}
