#include "consumer/digest.h"

#include "runtime/json.h"
#include "runtime/text.h"

static bool are_equal(struct slice a, struct slice b)
{
    return !a.data == !b.data && a.size == b.size &&
           (!a.data || memcmp(a.data, b.data, a.size) == 0);
}

static struct digest read_tombstone(const struct arrival *arrival)
{
    struct digest digest = {DIGEST_ERASURE, .id = arrival_header(arrival, "entity_id")};
    digest.named_by_key = !digest.id.data;
    if (digest.named_by_key)
        digest.id = arrival->key;
    else if (change_read_mark(&digest.change.mark, arrival_header(arrival, "sequence"),
                              arrival_header(arrival, "timestamp")))
        digest.kind = DIGEST_EVENT;
    if (!digest.id.data || text_utf8_prefix(digest.id) < digest.id.size ||
        memchr(digest.id.data, '\0', digest.id.size))
        digest.kind = DIGEST_NOTHING;
    return digest;
}

/* The cells, and an id that had escapes, follow the digest in its allocation. */
static struct digest *read_event(const struct arrival *arrival, struct change change)
{
    struct slice types = arrival_header(arrival, "state_types");
    struct cell cells[CELLS_MOST];
    size_t count = change.state.data && !change_may_need_text(&change, types)
                       ? cells_find(change.state, cells)
                       : 0;
    struct buffer unescaped = {0};
    if (memchr(change.entity_id.data, '\\', change.entity_id.size))
        json_add_unquoted(&unescaped, change.entity_id);
    struct digest *digest =
        memory_resize(NULL, sizeof *digest + count * sizeof *cells + unescaped.size, 1);
    struct cell *kept = memcpy(digest + 1, cells, count * sizeof *cells);
    *digest = (struct digest){DIGEST_EVENT, .change = change, .types = types,
                              .id = {change.entity_id.data + 1, change.entity_id.size - 2},
                              .cells = {change.state.data, kept, count}};
    if (unescaped.data) {
        digest->id =
            (struct slice){memcpy(kept + count, unescaped.data, unescaped.size), unescaped.size};
        buffer_free(&unescaped);
    }
    digest->has_other_key = arrival->key.data && !are_equal(digest->id, arrival->key);
    return digest;
}

void *digest_new(const struct arrival *arrival)
{
    struct digest digest = {arrival->unreadable ? DIGEST_UNREADABLE : DIGEST_FOREIGN};
    struct change change;
    if (!arrival->value.data)
        digest = read_tombstone(arrival);
    else if (!arrival->unreadable && change_read(&change, arrival->value))
        return read_event(arrival, change);
    return memory_copy(&digest, sizeof digest);
}

bool digest_has_shape_of(const struct digest *a, const struct digest *b)
{
    return are_equal(a->types, b->types) && cells_are_alike(a->cells, b->cells, !a->types.data);
}
