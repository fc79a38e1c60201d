#include "runtime/record.h"

#include <ctype.h>

#define NO_VALUE UINT32_MAX

void record_queue_add(struct record_queue *queue, struct record *record)
{
    record->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = record;
    queue->last = record;
}

struct record *record_queue_take(struct record_queue *queue)
{
    struct record *record = queue->first;
    if (record)
        queue->first = record->next;
    return record;
}

static void add_part(struct buffer *headers, struct slice part)
{
    uint32_t size = part.data ? (uint32_t)part.size : NO_VALUE;
    buffer_add(headers, &size, sizeof size);
    buffer_add(headers, part.data, part.size);
}

void record_add_header(struct buffer *headers, struct slice name, struct slice value)
{
    add_part(headers, name);
    add_part(headers, value);
}

static struct slice next_part(struct slice *headers)
{
    uint32_t size;
    memcpy(&size, headers->data, sizeof size);
    struct slice part = {0};
    if (size != NO_VALUE)
        part = (struct slice){headers->data + sizeof size, size};
    headers->data += sizeof size + part.size;
    headers->size -= sizeof size + part.size;
    return part;
}

bool record_next_header(struct slice *headers, struct slice *name, struct slice *value)
{
    if (headers->size == 0)
        return false;
    *name = next_part(headers);
    *value = next_part(headers);
    return true;
}

bool record_topic_is_legal(struct slice name)
{
    if (name.size == 0 || name.size > 249 || slice_is(name, ".") || slice_is(name, ".."))
        return false;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        if (!isalnum((unsigned char)c) && c != '.' && c != '_' && c != '-')
            return false;
    }
    return true;
}
