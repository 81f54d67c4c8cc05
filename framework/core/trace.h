/* The wire trace of one subscription, in the log. Any thread may call. */
#ifndef WSE_CORE_TRACE_H
#define WSE_CORE_TRACE_H

#include "base/text.h"
#include "core/subscription.h"

/* A trace that is forgotten ends by itself, after so many requests with their answers. */
#define WSE_TRACED_EXCHANGES 1000

void wse_trace_switch(wse_subscription *subscription, bool on);
/* Is the exchange that now begins to be traced? Cheap if not. Accepts NULL. */
bool wse_trace_take_turn(wse_subscription *subscription);
/* One line, whatever the log's level. Secrets are hidden, and long parts cut. */
void wse_trace_write(const char *id, wse_span headers, wse_span body, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

#endif
