#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *copy = memory_copy(data, size);
    fuzz((struct slice){copy, size});
    free(copy);
    return 0;
}

struct slice fuzz_take(struct slice *input)
{
    const char *end = memchr(input->data, 0xff, input->size);
    struct slice part = {input->data, end ? (size_t)(end - input->data) : input->size};
    size_t taken = part.size + (end != NULL);
    *input = (struct slice){input->data + taken, input->size - taken};
    return part;
}
