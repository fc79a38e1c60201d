/* Runs the tests whose name or file holds one of the arguments, or all. They need no server. */
#include "support/test.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    size_t count;
    struct test **selected = test_select(argc - 1, argv + 1, &count);
    struct CMUnitTest *tests = memory_zeroed(count, sizeof *tests);
    for (size_t i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){.name = selected[i]->name, .test_func = selected[i]->run};
    int failures = _cmocka_run_group_tests("unit", tests, count, NULL, NULL);
    free(tests);
    free(selected);
    return failures != 0;
}
