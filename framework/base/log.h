/* The log: one line per call, on standard error, from any thread. */
#ifndef WSE_BASE_LOG_H
#define WSE_BASE_LOG_H

#include <wse/plugin.h>

/* Control characters are escaped, so nothing in an argument can start another line. */
void wse_log_line(wse_log_level level, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* The same for a line that was asked for, and so is written at every level. */
void wse_log_trace(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "error", "warning" (or "warn"), "info" or "debug", in any letter case. */
wse_status wse_log_set_level(const char *name, wse_error *err);
const char *wse_log_level_name(void);

#endif
