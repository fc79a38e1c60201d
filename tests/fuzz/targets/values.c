/* Flags' and variables' values. */
#include "cli/settings/values.h"
#include "fuzz/fuzz.h"

void fuzz(struct slice input)
{
    double amount;
    int64_t first;
    int64_t last;
    struct sockaddr_storage address;
    struct list parts = {0};
    struct buffer advice = {0};
    HOLDS(!value_duration(input.data, &amount) || amount >= 0);
    HOLDS(!value_size(input.data, &amount) || amount >= 0);
    HOLDS(!value_id_range(input.data, &first, &last) || first <= last);
    HOLDS(!value_address(input.data, &address) || strchr(input.data, ':'));
    value_split(input.data, &parts);
    value_suggest(&advice, input.data, &parts);
    list_free(&parts);
    buffer_free(&advice);
}
