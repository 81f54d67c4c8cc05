/* How each type of option is written. */
#ifndef WSE_BASE_SETTINGS_VALUE_H
#define WSE_BASE_SETTINGS_VALUE_H

#include <wse/plugin.h>

#include "base/text.h"

/* Reads a number, a size, a duration, or a boolean as 1 or 0. Any other type gives false. */
bool wse_value_number(wse_option_type type, const char *text, int64_t *number_r);
/* Is this a value of the option? A choice is respelt, in place, as the option spells it. */
bool wse_value_accept(const wse_option *option, char *text);
/* Adds what the option takes, as in "a duration such as 30s". */
void wse_value_describe(const wse_option *option, wse_text *out);

#endif
