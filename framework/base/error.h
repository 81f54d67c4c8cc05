#ifndef WSE_BASE_ERROR_H
#define WSE_BASE_ERROR_H

#include <wse/status.h>

/* Returns from the caller unless `call` gives WSE_OK. Only where nothing needs releasing. */
#define WSE_TRY(call)                      \
	do {                               \
		wse_status tried = (call); \
		if (tried != WSE_OK)       \
			return tried;      \
	} while (0)

/* As wse_fail with WSE_FAILED, followed by ": " and the words for errno. */
wse_status wse_fail_errno(wse_error *err, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
