/* A trouble that lasts: it is logged when it begins and when it ends, and not in between. */
#ifndef WSE_CORE_OUTAGE_H
#define WSE_CORE_OUTAGE_H

#include <stdbool.h>

#include "base/error.h"

/* Its owner sets `recovery`, zeroes the rest and guards it. */
typedef struct {
	const char *recovery; /* the line that is logged at its end */
	wse_error cause;
} wse_outage;

void wse_outage_begin(wse_outage *outage, const wse_error *cause);
void wse_outage_end(wse_outage *outage);
bool wse_outage_is_on(const wse_outage *outage);
/* Fails with the latest cause while it lasts. */
wse_status wse_outage_check(const wse_outage *outage, wse_error *err);

#endif
