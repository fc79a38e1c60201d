/* Running a user's command for what it prints. It blocks; any thread may call. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/error.h"

/* Runs it with /bin/sh, with no input, and drops its standard error. It fails unless the command
 * exits with 0 in time, having printed at most `most` bytes; one that is still running is killed
 * with its children. The error quotes neither the command nor its output. */
bool shell_read(const char *command, uint64_t timeout_ms, size_t most, struct buffer *output,
                struct error *error);
/* Milliseconds on the clock of its deadline. */
uint64_t shell_now(void);
