/* Reading values as people write them. Pure logic; each returns whether the text is valid. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/list.h"

#include <sys/socket.h>

/* Whether the word is one of `names`, which stand between spaces. */
bool value_is_listed(const char *names, const char *word);
/* true, yes, on, 1 and their opposites, in any case. */
bool value_bool(const char *text, bool *value);
/* 250ms, 1.5s, 5 min, 1h30m, 7 days. Only 0 may go without a unit. */
bool value_duration(const char *text, double *milliseconds);
/* 4096, 64kB, 12MiB. */
bool value_size(const char *text, double *bytes);
bool value_number(const char *text, double *number);
/* As a time must: 01/02/2027 is a different day to different people. PostgreSQL reads the rest. */
bool value_starts_with_year(const char *text);
/* 7 or 100-200. */
bool value_id_range(const char *text, int64_t *first, int64_t *last);
/* 127.0.0.1:9464, localhost:9464, [::1]:9464, or :9464 for every address. */
bool value_address(const char *text, struct sockaddr_storage *address);
/* Splits at commas that are outside double quotes and brackets, and trims the parts. */
void value_split(const char *text, struct list *parts);
/* Adds `; did you mean X?` if one of the candidates is near `written`. */
void value_suggest(struct buffer *message, const char *written, const struct list *candidates);
