/* Secrets kept in files, such as a mounted Kubernetes Secret. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/log.h"

#define SECRET_MAX_SIZE 65536

/* The text without a byte-order mark and final line ends. */
struct slice secret_trim(struct slice text);

/* The file's contents, for the caller to free, less a byte-order mark and final line ends. The log,
 * if there is one, hides them from then on. NULL if it cannot be read. Any thread may call. */
char *secret_read(const char *path, struct log *log, struct error *error);
