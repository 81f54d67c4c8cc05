/* Small jobs that most plugins have. */
#include <string.h>

#include "base/memory.h"
#include "core/filter/characters.h"
#include "host/format.h"
#include "host/instance.h"

wse_status wse_print_xml(FILE *out, const char *format, ...)
{
	wse_text xml = { 0 };
	wse_error err;
	va_list arguments;
	va_start(arguments, format);
	wse_status status = wse_format_xml(&xml, format, arguments, &err);
	va_end(arguments);
	if (status == WSE_OK && fputs(wse_text_span(&xml).data, out) == EOF)
		status = WSE_FAILED;
	wse_text_free(&xml);
	return status;
}

void wse_print_level(FILE *out, const char *name)
{
	unsigned char highest = wse_is_utf8(name) ? 0xFF : '~';
	for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
		if (*at < ' ' || *at == 0x7F || *at > highest || strchr("/*?%", *at))
			fprintf(out, "%%%02X", *at);
		else
			fputc(*at, out);
	}
}
