/* TEST(name) { ... } defines a test and registers it, so there is no list to keep. */
#pragma once

#include "runtime/buffer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

struct test {
    const char *name;
    const char *file;
    CMUnitTestFunction run;
    struct test *next;
};

void test_register(struct test *test);
/* Those whose name or file holds one of the words, or all if there is none; for the caller to free.
 */
struct test **test_select(int word_count, char **words, size_t *count);

#define TEST_WITH_STATE(name)                                                                      \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static struct test test = {#name, __FILE__, name, NULL};                                   \
        test_register(&test);                                                                      \
    }

#define TEST(name)                                                                                 \
    TEST_WITH_STATE(name)                                                                          \
    static void name(__attribute__((unused)) void **state)

/* Fails the test, or ends a program that is none. */
_Noreturn void give_up(const char *format, ...) PRINTF_LIKE(1, 2);
#define require(condition, ...) ((condition) ? (void)0 : give_up(__VA_ARGS__))
void assert_has(const char *text, const char *part);
void assert_lacks(const char *text, const char *part);

/* Text that lives as long as the program. Only for the main thread. */
const char *keep(char *text);
const char *text(const char *format, ...) PRINTF_LIKE(1, 2);
const char *text_from(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
const char *replace_all(const char *in, const char *old, const char *with);
size_t count_of(const char *in, const char *part);

/* A seeded generator: a number below `limit`. */
uint64_t draw(uint64_t *seed, uint64_t limit);
