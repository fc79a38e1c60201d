#include "publisher/core/topics.h"

#include <uthash.h>

/* A review asks about every topic, so it rests for longer the more there are. */
#define TOPICS_PER_MS_OF_REST 200
/* Somebody may have deleted the rows that waited. To find out, the topics are forgotten this often,
 * and less often the more there are. */
#define FORGET_MS 30000
#define FORGET_MS_PER_TOPIC 10
/* A topic that the sink has not judged is no trouble until it has waited this long. */
#define PATIENCE_MS 10000
#define LINGER_MS 10000

struct entry {
    UT_hash_handle hh;
};

struct topics {
    struct context *context;
    struct list names;
    struct entry *index; /* Keyed by the names. */
    uint64_t since;      /* When the first was set aside. */
    uint64_t review_at;  /* NEVER: the sink has said nothing new. */
    uint64_t rested_at;
    char *trouble;
    uint64_t trouble_until; /* NEVER while a topic is known to be blocked. */
};

struct topics *topics_new(struct context *context)
{
    struct topics topics = {.context = context, .review_at = NEVER};
    return memory_copy(&topics, sizeof topics);
}

static void clear(struct topics *topics)
{
    struct entry *entry = topics->index;
    HASH_CLEAR(hh, topics->index);
    while (entry) {
        struct entry *next = entry->hh.next;
        free(entry);
        entry = next;
    }
    list_free(&topics->names);
}

void topics_free(struct topics *topics)
{
    clear(topics);
    free(topics->trouble);
    free(topics);
}

static void set_trouble(struct topics *topics, char *trouble)
{
    free(topics->trouble);
    topics->trouble = trouble;
    topics->trouble_until = trouble ? NEVER : 0;
}

static void let_trouble_fade(struct topics *topics)
{
    if (topics->trouble_until == NEVER)
        topics->trouble_until = context_after(topics->context, LINGER_MS);
}

void topics_note_fixed(struct topics *topics, const char *why)
{
    if (why)
        set_trouble(topics, memory_text(why));
    else if (topics->names.count == 0)
        let_trouble_fade(topics);
}

static void add(struct topics *topics, const char *name)
{
    list_add(&topics->names, name);
    const char *key = topics->names.items[topics->names.count - 1];
    struct entry *entry = memory_zeroed(1, sizeof *entry);
    HASH_ADD_KEYPTR(hh, topics->index, key, strlen(key), entry);
}

void topics_set_aside(struct topics *topics, const char *name)
{
    struct entry *entry;
    HASH_FIND_STR(topics->index, name, entry);
    if (entry)
        return;
    if (topics->names.count == 0)
        topics->since = context_now(topics->context);
    add(topics, name);
    topics_doubt(topics);
}

void topics_doubt(struct topics *topics)
{
    if (topics->names.count)
        topics->review_at = topics->rested_at;
}

/* Returns whether any of them is ready. */
static bool ask_sink(struct topics *topics, uint64_t now)
{
    struct sink *sink = topics->context->sink;
    struct list waiting = {0};
    char *trouble = NULL;
    for (size_t i = 0; i < topics->names.count; i++) {
        const char *why = NULL;
        enum topic_state state =
            sink->type->topic(sink, topics->names.items[i], trouble ? NULL : &why);
        if (!topic_state_is_ready(state))
            list_add(&waiting, topics->names.items[i]);
        if (why)
            trouble = memory_text(why);
    }
    if (!trouble && waiting.count && now >= topics->since + PATIENCE_MS)
        trouble = memory_format("rows wait for an answer about topic %s", waiting.items[0]);
    if (trouble)
        set_trouble(topics, trouble);
    else if (waiting.count == 0)
        let_trouble_fade(topics);
    topics->review_at = waiting.count && !trouble ? topics->since + PATIENCE_MS : NEVER;

    bool freed = waiting.count < topics->names.count;
    if (freed) {
        clear(topics);
        for (size_t i = 0; i < waiting.count; i++)
            add(topics, waiting.items[i]);
    }
    list_free(&waiting);
    return freed;
}

bool topics_review(struct topics *topics)
{
    struct context *context = topics->context;
    size_t count = topics->names.count;
    if (count == 0)
        return false;
    if (context_is_due(context, topics->since + FORGET_MS + count * FORGET_MS_PER_TOPIC)) {
        clear(topics);
        let_trouble_fade(topics);
        return true;
    }
    if (!context_is_due(context, topics->review_at))
        return false;
    uint64_t now = context_now(context);
    topics->rested_at = now + count / TOPICS_PER_MS_OF_REST;
    bool freed = ask_sink(topics, now);
    context_wake_at(context, topics->review_at);
    return freed;
}

void topics_caught_up(struct topics *topics)
{
    if (topics->names.count == 0 && topics->trouble)
        set_trouble(topics, NULL);
}

const struct list *topics_skipped(const struct topics *topics)
{
    return &topics->names;
}

const char *topics_trouble(const struct topics *topics)
{
    return context_is_due(topics->context, topics->trouble_until) ? NULL : topics->trouble;
}
