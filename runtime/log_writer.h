/* Writes lines to a descriptor that nobody may be reading. Any thread may call.
 *
 * A thread of its own does the writing. The caller waits for its line, so that a crash loses none,
 * but only while the reader keeps up. Otherwise lines queue, and beyond a limit they are dropped.
 */
#pragma once

#include "runtime/buffer.h"

struct log_writer;

struct log_writer *log_writer_new(int descriptor);
/* False if the line has been dropped. */
bool log_writer_add(struct log_writer *writer, struct slice line);
/* Waits for the lines that are queued, but only a moment for a reader that does not take them. */
void log_writer_flush(struct log_writer *writer);
void log_writer_free(struct log_writer *writer);
