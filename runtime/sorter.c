#include "runtime/sorter.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* A sorted stretch of the file, of which `held` items are in memory from `item` on. */
struct run {
    off_t at, end;
    char *room;
    const char *item;
    size_t held;
};

struct sorter {
    size_t item_size;
    sorter_order_fn *order;
    char *items;
    size_t count, capacity;
    int file;
    struct error error;
    struct run *runs; /* While it merges, a heap of those that have items left. */
    size_t run_count;
    size_t share; /* How many items each run may hold. */
    bool merging;
};

struct sorter *sorter_new(size_t item_size, sorter_order_fn *order, size_t memory)
{
    size_t capacity = memory / item_size + 1;
    struct sorter sorter = {.item_size = item_size,
                            .order = order,
                            .items = memory_resize(NULL, capacity, item_size),
                            .capacity = capacity,
                            .file = -1};
    return memory_copy(&sorter, sizeof sorter);
}

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool fail(struct sorter *sorter)
{
    error_set(&sorter->error, ERROR_FATAL, "cannot sort in a temporary file in %s: %s",
              temporary_folder(), strerror(errno));
    return error_hint(&sorter->error, "set TMPDIR to a folder that is writable and has room");
}

static bool open_file(struct sorter *sorter)
{
    char *path = memory_format("%s/pgcrier-XXXXXX", temporary_folder());
    sorter->file = mkostemp(path, O_CLOEXEC);
    bool opened = (sorter->file >= 0 && unlink(path) == 0) || fail(sorter);
    free(path);
    return opened;
}

static void spill(struct sorter *sorter)
{
    size_t size = sorter->count * sorter->item_size;
    qsort(sorter->items, sorter->count, sorter->item_size, sorter->order);
    sorter->count = 0;
    if (sorter->file < 0 && !open_file(sorter))
        return;
    for (size_t done = 0; done < size;) {
        ssize_t written = write(sorter->file, sorter->items + done, size - done);
        if (written < 0 && errno != EINTR) {
            fail(sorter);
            return;
        }
        done += written > 0 ? (size_t)written : 0;
    }
    off_t start = sorter->run_count ? sorter->runs[sorter->run_count - 1].end : 0;
    *APPEND(sorter->runs, sorter->run_count) = (struct run){start, start + (off_t)size};
}

void sorter_add(struct sorter *sorter, const void *item)
{
    if (sorter->count == sorter->capacity && !sorter->error.class)
        spill(sorter);
    if (!sorter->error.class)
        memcpy(sorter->items + sorter->count++ * sorter->item_size, item, sorter->item_size);
}

static void refill(struct sorter *sorter, struct run *run)
{
    size_t left = (size_t)(run->end - run->at) / sorter->item_size;
    run->held = left < sorter->share ? left : sorter->share;
    run->item = run->room;
    size_t size = run->held * sorter->item_size;
    errno = EIO;
    if (size && pread(sorter->file, run->room, size, run->at) != (ssize_t)size)
        fail(sorter);
    run->at += (off_t)size;
}

static void sift_down(struct sorter *sorter, size_t at)
{
    struct run *runs = sorter->runs;
    for (size_t child; (child = 2 * at + 1) < sorter->run_count; at = child) {
        child += child + 1 < sorter->run_count &&
                 sorter->order(runs[child + 1].item, runs[child].item) < 0;
        if (sorter->order(runs[at].item, runs[child].item) <= 0)
            return;
        struct run parent = runs[at];
        runs[at] = runs[child];
        runs[child] = parent;
    }
}

static void begin_merging(struct sorter *sorter)
{
    sorter->merging = true;
    if (sorter->file < 0) {
        qsort(sorter->items, sorter->count, sorter->item_size, sorter->order);
        if (sorter->count)
            *APPEND(sorter->runs, sorter->run_count) =
                (struct run){.item = sorter->items, .held = sorter->count};
        return;
    }
    spill(sorter);
    if (sorter->capacity < sorter->run_count) {
        sorter->capacity = sorter->run_count;
        sorter->items = memory_resize(sorter->items, sorter->capacity, sorter->item_size);
    }
    sorter->share = sorter->capacity / sorter->run_count;
    for (size_t i = sorter->run_count; i-- > 0 && !sorter->error.class;) {
        sorter->runs[i].room = sorter->items + i * sorter->share * sorter->item_size;
        refill(sorter, &sorter->runs[i]);
        sift_down(sorter, i);
    }
}

bool sorter_next(struct sorter *sorter, void *item)
{
    if (!sorter->merging && !sorter->error.class)
        begin_merging(sorter);
    if (sorter->error.class || !sorter->run_count)
        return false;
    struct run *first = sorter->runs;
    memcpy(item, first->item, sorter->item_size);
    first->item += sorter->item_size;
    if (--first->held == 0)
        refill(sorter, first);
    if (first->held == 0)
        *first = sorter->runs[--sorter->run_count];
    sift_down(sorter, 0);
    return true;
}

bool sorter_check(const struct sorter *sorter, struct error *error)
{
    if (sorter->error.class)
        *error = sorter->error;
    return !sorter->error.class;
}

void sorter_free(struct sorter *sorter)
{
    if (sorter->file >= 0)
        close(sorter->file);
    free(sorter->runs);
    free(sorter->items);
    free(sorter);
}
