#include "sim/world.h"

#include "runtime/buffer.h"
#include "runtime/list.h"
#include "runtime/log.h"

#include <stdarg.h>
#include <unistd.h>

#define MOST_HAPPENINGS 1000000
#define ARENA_SIZE (64 << 20)

struct happening {
    uint64_t at;
    uint64_t order;
    struct actor *actor;
    happening_fn *happen;
    void *data;
};

static struct {
    uint64_t random;
    uint64_t now;
    uint64_t order;
    uint64_t happened;
    struct happening *heap;
    size_t count, capacity;
    const struct actor *acting;
    char *arena;
    size_t used;
    bool tracing;
    struct list trace;
    size_t shown_lines;
} world;

void world_begin(uint64_t seed, bool tracing)
{
    world.random = seed * UINT64_C(0x2545f4914f6cdd1d);
    world.now = SECOND;
    world.order = world.happened = world.count = world.used = 0;
    world.tracing = tracing;
    if (!world.arena)
        world.arena = memory_zeroed(1, ARENA_SIZE);
}

void world_show_lines(size_t lines)
{
    world.shown_lines = lines;
}

uint64_t world_now(void)
{
    return world.now;
}

void *world_allocate(size_t size)
{
    void *memory = world.arena + world.used;
    world.used += (size + 15) / 16 * 16;
    if (world.used > ARENA_SIZE)
        fail("a sidecar makes calls without end");
    return memset(memory, 0, size);
}

static bool precedes(const struct happening *a, const struct happening *b)
{
    return a->at != b->at ? a->at < b->at : a->order < b->order;
}

static void push(struct happening happening)
{
    if (world.count == world.capacity) {
        world.capacity = 2 * world.capacity + 64;
        world.heap = memory_resize(world.heap, world.capacity, sizeof *world.heap);
    }
    size_t at = world.count++;
    for (; at > 0 && precedes(&happening, &world.heap[(at - 1) / 2]); at = (at - 1) / 2)
        world.heap[at] = world.heap[(at - 1) / 2];
    world.heap[at] = happening;
}

static struct happening pop(void)
{
    struct happening first = world.heap[0];
    struct happening last = world.heap[--world.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < world.count; at = child) {
        child += child + 1 < world.count && precedes(&world.heap[child + 1], &world.heap[child]);
        if (!precedes(&world.heap[child], &last))
            break;
        world.heap[at] = world.heap[child];
    }
    world.heap[at] = last;
    return first;
}

void world_after(uint64_t delay, struct actor *actor, happening_fn *happen, void *data)
{
    push((struct happening){world.now + delay, world.order++, actor, happen, data});
}

void world_run(uint64_t duration)
{
    uint64_t until = world.now + duration;
    while (world.count && world.heap[0].at <= until) {
        struct happening next = pop();
        world.now = next.at;
        if (++world.happened > MOST_HAPPENINGS)
            fail("a sidecar is in a busy loop");
        if (next.actor && next.actor->dead)
            continue;
        if (next.actor && next.actor->frozen_until > world.now) {
            next.at = next.actor->frozen_until;
            push(next);
            continue;
        }
        world.acting = next.actor;
        next.happen(next.data);
        world.acting = NULL;
    }
    world.now = until;
}

/* SplitMix64. */
uint64_t draw_bits(void)
{
    uint64_t bits = world.random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

uint64_t draw(uint64_t limit)
{
    return draw_bits() % limit;
}

uint64_t draw_between(uint64_t least, uint64_t most)
{
    return least + draw(most - least + 1);
}

bool once_in(uint64_t times)
{
    return times && draw(times) == 0;
}

static void PRINTF_LIKE(2, 0) add_line(const char *subject, const char *format, va_list arguments)
{
    char text[900];
    vsnprintf(text, sizeof text, format, arguments);
    char *line =
        memory_format("%11.6f %-6s %s%s%s", (double)world.now / 1e6,
                      world.acting ? world.acting->name : "", subject, *subject ? ": " : "", text);
    list_add(&world.trace, line);
    free(line);
}

void trace(const char *format, ...)
{
    if (!world.tracing)
        return;
    va_list arguments;
    va_start(arguments, format);
    add_line("", format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...)
{
    if (world.tracing) {
        va_list arguments;
        va_start(arguments, format);
        add_line("FAILED", format, arguments);
        va_end(arguments);
        size_t count = world.trace.count;
        for (size_t i = count > world.shown_lines ? count - world.shown_lines : 0; i < count; i++)
            puts(world.trace.items[i]);
        fflush(stdout);
    }
    _exit(1);
}

/* The linker puts these in the place of the product's log, clock, chance and failed assertion. */
// NOLINTBEGIN(bugprone-reserved-identifier)
void __wrap_log_write(struct log *log, enum log_level level, const char *subject,
                      const char *format, ...) PRINTF_LIKE(4, 5);
void __wrap_log_error(struct log *log, const char *subject, const struct error *error);
uint64_t __wrap_timer_now(void);
double __wrap_random_fraction(void);
_Noreturn void __wrap_invariant_failed(const char *condition, const char *file, int line);

void __wrap_log_write(struct log *log, enum log_level level, const char *subject,
                      const char *format, ...)
{
    (void)log;
    (void)level;
    if (!world.tracing)
        return;
    va_list arguments;
    va_start(arguments, format);
    add_line(subject, format, arguments);
    va_end(arguments);
}

void __wrap_log_error(struct log *log, const char *subject, const struct error *error)
{
    __wrap_log_write(log, LOG_LEVEL_ERROR, subject, "%s", error->message);
}

uint64_t __wrap_timer_now(void)
{
    return world.now / MS;
}

double __wrap_random_fraction(void)
{
    return (double)draw(1000) / 1000;
}

void __wrap_invariant_failed(const char *condition, const char *file, int line)
{
    fail("%s:%d: broken invariant: %s", file, line, condition);
}
// NOLINTEND(bugprone-reserved-identifier)
