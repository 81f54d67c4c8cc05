#include "core/filter/characters.h"

#include <jansson.h>
#include <libxml/tree.h>
#include <string.h>

#include "base/memory.h"

/* libxml2's own check lets overlong forms and surrogates through. */
bool wse_is_utf8(const char *string)
{
	json_t *checked = json_string(string);
	bool valid = checked != NULL;
	json_decref(checked);
	return valid;
}

bool wse_is_local_name(wse_span name)
{
	char *copy = wse_strndup(name.data, name.size);
	/* libxml2 prints a complaint about what is not UTF-8, and about U+FFFE and U+FFFF. */
	bool valid = wse_is_utf8(copy) && !strstr(copy, "\xEF\xBF\xBE") &&
	             !strstr(copy, "\xEF\xBF\xBF") && xmlValidateNCName(BAD_CAST copy, 0) == 0;
	free(copy);
	return valid;
}

const char *wse_skip_character(const char *string)
{
	do
		string++;
	while ((*string & 0xC0) == 0x80);
	return string;
}
