#include "base/error.h"

#include <errno.h>

#include "base/text.h"

static wse_status set_error(wse_error *err, wse_status status, wse_text *words)
{
	wse_copy_cut(err->text, sizeof(err->text), wse_text_span(words).data);
	wse_text_free(words);
	err->status = status;
	return status;
}

wse_status wse_fail(wse_error *err, wse_status status, const char *format, ...)
{
	wse_text words = { 0 };
	va_list arguments;
	va_start(arguments, format);
	wse_text_vaddf(&words, format, arguments);
	va_end(arguments);
	return set_error(err, status, &words);
}

wse_status wse_fail_errno(wse_error *err, const char *format, ...)
{
	int cause = errno;
	wse_text words = { 0 };
	va_list arguments;
	va_start(arguments, format);
	wse_text_vaddf(&words, format, arguments);
	va_end(arguments);
	errno = cause;
	wse_text_addf(&words, ": %m");
	return set_error(err, WSE_FAILED, &words);
}
