/* What single options accept, beyond their types. Each is an option_spec's `check`. */
#pragma once

#include "runtime/error.h"

#include <stdint.h>

bool check_url(const char *key, const char *value, struct error *error);
bool check_table(const char *key, const char *value, struct error *error);
bool check_address(const char *key, const char *value, struct error *error);
bool check_template(const char *key, const char *value, struct error *error);
bool check_topic(const char *key, const char *value, struct error *error);
bool check_header(const char *key, const char *value, struct error *error);
bool check_state(const char *key, const char *value, struct error *error);
bool check_inbox_column(const char *key, const char *value, struct error *error);
bool check_id_range(const char *key, const char *value, struct error *error);
