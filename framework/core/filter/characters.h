/* UTF-8 and XML names. */
#ifndef WSE_CORE_FILTER_CHARACTERS_H
#define WSE_CORE_FILTER_CHARACTERS_H

#include "base/text.h"

bool wse_is_utf8(const char *string);
/* Could an element have it as its name, less any prefix? */
bool wse_is_local_name(wse_span name);
/* Past the character that the string starts with. */
const char *wse_skip_character(const char *string);

#endif
