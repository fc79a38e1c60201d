/* Assertions that stay on in every build. A broken invariant could lose or reorder events, whereas
 * a crash is safe: a successor recovers. Never assert on input, or on what a server answers. */
#pragma once

_Noreturn void invariant_failed(const char *condition, const char *file, int line);

#define INVARIANT(condition)                                                                       \
    ((condition) ? (void)0 : invariant_failed(#condition, __FILE__, __LINE__))
