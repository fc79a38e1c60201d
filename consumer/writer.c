#include "consumer/writer.h"

#include "consumer/offsets.h"

/* Two, since one backend is the limit. */
#define CHANNELS 2
/* For all channels together. */
#define BATCH_RECORDS 4096
#define BATCH_BYTES (3 << 20)
#define CAREFUL_MS 60000
#define TIDY_PAUSE_MS 1000
#define LONGEST_TIMEOUT_MS 3600000

/* A partition's share of a batch. */
struct part {
    struct partition *partition;
    size_t count;
    struct marks marks;
    size_t index; /* The partition's. */
};

/* One write at a time, for every partition whose index leaves this remainder. */
struct channel {
    struct writer *writer;
    enum { CHANNEL_IDLE, CHANNEL_WRITING, CHANNEL_WRITING_CAREFULLY } state;
    struct write write;
    bool held_back;     /* Its request is made, and waits for the other channel's to end. */
    struct part *parts; /* Of the open write. */
    size_t part_count;
    size_t records;
    size_t most; /* In a write, if not 0. It falls while writes are rejected. */
    size_t turn; /* The index of the partition that goes first. */
};

struct writer {
    const struct surroundings *surroundings;
    struct partitions *partitions;
    struct target *target;
    struct timer *timer;
    const struct writer_events *events;
    void *data;
    struct channel channels[CHANNELS];
    size_t next_channel;
    size_t writes; /* How many are open. */
    bool loading;
    bool tidying;
    uint64_t tidy_at;
    uint64_t careful_until;
    uint64_t timeout_ms; /* Not 0 after a write has timed out, as rewriting a large table can. */
};

struct writer *writer_new(const struct surroundings *surroundings, struct partitions *partitions,
                          struct target *target, struct timer *timer,
                          const struct writer_events *events, void *data)
{
    struct writer *writer = memory_zeroed(1, sizeof *writer);
    *writer = (struct writer){surroundings, partitions, target, timer, events, data};
    for (size_t i = 0; i < CHANNELS; i++)
        writer->channels[i].writer = writer;
    return writer;
}

static void on_loaded(struct pg_request *request)
{
    struct writer *writer = request->data;
    writer->loading = false;
    timer_by(writer->timer, 0);
    if (request->error.class == ERROR_NONE)
        offsets_take(writer->partitions, pg_result(request, 1), timer_now());
    else
        writer->events->failed(writer->data, &request->error);
}

static void load(struct writer *writer, uint64_t now)
{
    for (size_t i = 0; i < writer->partitions->count; i++) {
        uint64_t when = partition_load_at(writer->partitions->items[i]);
        if (when <= now) {
            partition_loading(writer->partitions->items[i]);
            writer->loading = true;
        } else if (when != UINT64_MAX) {
            timer_by(writer->timer, when);
        }
    }
    if (!writer->loading)
        return;
    struct pg_request *request = pg_request_new(on_loaded, writer);
    target_add_guard(writer->target, request);
    offsets_add_load(writer->target, request);
    pg_pool_send(writer->surroundings->pool, request);
}

static bool blames_a_record(const struct channel *channel, const struct error *error)
{
    /* The same messages in two partitions can make two channels wait for each other. */
    if (error_is(error, "40P01"))
        return channel->state == CHANNEL_WRITING;
    /* An application's trigger may raise any code. These classes are about the table or the server.
     */
    static const char *const GENERAL[] = {"25", "3F", "42", "55", "58", "CR001", "CR002"};
    bool general = error_passes(error);
    for (size_t i = 0; i < COUNT_OF(GENERAL); i++)
        general = general || strncmp(error->sqlstate, GENERAL[i], strlen(GENERAL[i])) == 0;
    return channel->records && !general;
}

static void reject(struct channel *channel, struct error *error, uint64_t now)
{
    channel->writer->careful_until = now + CAREFUL_MS;
    if (channel->state != CHANNEL_WRITING_CAREFULLY)
        return;
    char *own_code = strstr(error->message, " (SQLSTATE CR003)");
    if (own_code)
        *own_code = '\0';
    for (size_t i = 0; channel->records == 1 && i < channel->part_count; i++)
        if (channel->parts[i].count)
            partition_refuse(channel->parts[i].partition, error->message, now);
    channel->most = channel->records / 2;
}

static void lengthen_timeout(struct writer *writer)
{
    uint64_t last =
        writer->timeout_ms ? writer->timeout_ms : writer->surroundings->database->timeout_ms;
    writer->timeout_ms = 2 * last < LONGEST_TIMEOUT_MS ? 2 * last : LONGEST_TIMEOUT_MS;
}

static void tell_target(struct channel *channel, bool committed)
{
    struct target *target = channel->writer->target;
    if (channel->records && target->type->written)
        target->type->written(target, &channel->write, committed);
    channel->write = (struct write){0};
}

static void send_held_back(struct writer *writer)
{
    for (struct channel *c = writer->channels; c < writer->channels + CHANNELS; c++) {
        if (c->held_back)
            pg_pool_send(writer->surroundings->pool, c->write.request);
        c->held_back = false;
    }
}

static void on_written(struct pg_request *request)
{
    struct channel *channel = request->data;
    struct writer *writer = channel->writer;
    bool committed = request->error.class == ERROR_NONE;
    uint64_t now = timer_now();
    writer->writes--;
    for (size_t i = 0; i < channel->part_count; i++)
        partition_end_write(channel->parts[i].partition, committed, now);
    tell_target(channel, committed);
    send_held_back(writer);
    if (committed) {
        channel->most = 2 * channel->most < BATCH_RECORDS ? 2 * channel->most : 0;
        writer->timeout_ms = channel->records ? 0 : writer->timeout_ms;
        writer->events->committed(writer->data, channel->records);
    } else if (blames_a_record(channel, &request->error)) {
        reject(channel, &request->error, now);
    } else {
        if (error_is(&request->error, "57014"))
            lengthen_timeout(writer);
        writer->events->failed(writer->data, &request->error);
    }
    channel->state = CHANNEL_IDLE;
    timer_by(writer->timer, 0);
}

/* Chooses the parts, and returns how many records it has put in `entries`. */
static size_t gather(struct channel *channel, struct entry *entries, size_t most)
{
    const struct writer *writer = channel->writer;
    const struct partitions *partitions = writer->partitions;
    size_t count = 0;
    size_t bytes = 0;
    channel->parts = memory_resize(channel->parts, partitions->count, sizeof *channel->parts);
    channel->part_count = 0;
    for (size_t i = 0, first = channel->turn; i < partitions->count; i++) {
        size_t index = (first + i) % partitions->count;
        struct partition *partition = partitions->items[index];
        if (&writer->channels[index % CHANNELS] != channel || !partition_has_news(partition))
            continue;
        size_t writable;
        const struct arrival *arrival = partition_writable(partition, &writable);
        struct part *part = &channel->parts[channel->part_count];
        *part = (struct part){partition, 0, partition_position(partition)->marks, index};
        for (; part->count < writable && count < most; part->count++, arrival = arrival->next) {
            bytes += arrival->size;
            if (count && bytes > BATCH_BYTES / CHANNELS)
                break;
            entries[count++] = (struct entry){arrival, &part->marks};
        }
        channel->part_count += part->count || !writable;
    }
    return count;
}

/* Keeps the first `taken` records, and adds the statement that moves the offsets past them. */
static void seal(struct channel *channel, size_t taken, struct pg_request *request)
{
    struct moves moves = {0};
    size_t kept = 0;
    channel->records = taken;
    for (size_t i = 0; i < channel->part_count; i++) {
        struct part part = channel->parts[i];
        if (part.count && !taken)
            continue;
        part.count = part.count < taken ? part.count : taken;
        taken -= part.count;
        offsets_note_move(&moves, channel->writer->partitions, part.partition,
                          partition_begin_write(part.partition, part.count, &part.marks));
        channel->parts[kept++] = part;
        /* While a bad record is being looked for, the batch must begin in the same place. */
        channel->turn = part.count && !channel->most ? part.index + 1 : channel->turn;
    }
    channel->part_count = kept;
    offsets_add_moves(channel->writer->target, request, &moves);
}

static void refuse_first(struct channel *channel, const struct error *error)
{
    const struct part *part = channel->parts;
    while (!part->count)
        part++;
    partition_refuse(part->partition, error->message, timer_now());
    timer_by(channel->writer->timer, 0);
}

/* Returns whether there was anything to write. */
static bool write_batch(struct channel *channel, bool careful)
{
    struct writer *writer = channel->writer;
    struct entry entries[BATCH_RECORDS / CHANNELS];
    size_t most = COUNT_OF(entries);
    struct batch batch = {
        entries,
        gather(channel, entries, channel->most && channel->most < most ? channel->most : most),
        careful};
    if (!channel->part_count)
        return false;
    struct pg_request *request = pg_request_new(on_written, channel);
    struct write write = {request};
    struct error error;
    target_add_guard(writer->target, request);
    size_t taken =
        batch.count ? writer->target->type->write(writer->target, batch, &write, &error) : 0;
    if (batch.count && !taken) {
        pg_request_free(request);
        refuse_first(channel, &error);
        return true;
    }
    seal(channel, taken, request);
    request->timeout_ms = writer->timeout_ms;
    channel->state = careful ? CHANNEL_WRITING_CAREFULLY : CHANNEL_WRITING;
    channel->write = write;
    for (const struct channel *c = writer->channels; c < writer->channels + CHANNELS; c++)
        channel->held_back = channel->held_back || (writer->writes && c->write.exclusive);
    writer->writes++;
    if (!channel->held_back)
        pg_pool_send(writer->surroundings->pool, request);
    return true;
}

static void on_tidied(struct pg_request *request)
{
    struct writer *writer = request->data;
    if (request->error.class != ERROR_NONE)
        log_write(writer->surroundings->log, LOG_LEVEL_DEBUG, writer->target->settings->name,
                  "cannot tidy up: %s", request->error.message);
    writer->tidying = false;
    /* It may scan the table, and gets at most a twentieth of the time. */
    writer->tidy_at = timer_now() + TIDY_PAUSE_MS + pg_request_age(request) / 1000 * 20;
    timer_by(writer->timer, 0);
}

static void tidy(struct writer *writer)
{
    int64_t latest = 0;
    for (size_t i = 0; i < writer->partitions->count; i++) {
        int64_t time = partition_position(writer->partitions->items[i])->marks.latest;
        latest = time > latest ? time : latest;
    }
    struct pg_request *request = pg_request_new(on_tidied, writer);
    target_add_guard(writer->target, request);
    writer->target->type->tidy(writer->target, latest, request);
    writer->tidying = request->count > 1;
    request->timeout_ms = LONGEST_TIMEOUT_MS;
    if (writer->tidying)
        pg_pool_send(writer->surroundings->pool, request);
    else
        pg_request_free(request);
}

void writer_advance(struct writer *writer, bool hurry)
{
    uint64_t now = timer_now();
    if (!writer->loading)
        load(writer, now);
    for (size_t i = 0, first = writer->next_channel; i < CHANNELS; i++) {
        size_t index = (first + i) % CHANNELS;
        struct channel *channel = &writer->channels[index];
        bool careful = channel->most || now < writer->careful_until;
        /* Careful writes take turns. */
        if (channel->state == CHANNEL_IDLE && !writer->tidying && !(careful && writer->writes) &&
            write_batch(channel, careful))
            writer->next_channel = index + 1;
    }
    if (writer->target->type->tidy && writer_is_idle(writer) &&
        !writer->partitions->context.held.records &&
        (now >= writer->tidy_at || (hurry && partitions_are_drained(writer->partitions))))
        tidy(writer);
}

bool writer_is_idle(const struct writer *writer)
{
    return !writer->writes && !writer->loading && !writer->tidying;
}

void writer_free(struct writer *writer)
{
    for (struct channel *c = writer->channels; c < writer->channels + CHANNELS; c++) {
        for (size_t i = 0; c->state != CHANNEL_IDLE && i < c->part_count; i++)
            partition_end_write(c->parts[i].partition, false, 0);
        if (c->held_back)
            pg_request_free(c->write.request);
        if (c->state != CHANNEL_IDLE)
            tell_target(c, false);
        free(c->parts);
    }
    free(writer);
}
