/* XML Schema's durations and dateTimes, in milliseconds, whatever the host's time zone. */
#ifndef WSE_BASE_XSD_H
#define WSE_BASE_XSD_H

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

typedef struct {
	char text[40];
} wse_xsd_text;

/* Does it start as a duration does, with "P" or "-P"? */
bool wse_xsd_looks_like_duration(const char *text);

/*
 * Years and months are counted on the calendar from wse_wall(). The result may be negative, is
 * zero only for a zero duration, and stops at WSE_XSD_LONGEST, which is safe to add to a time.
 */
#define WSE_XSD_LONGEST (INT64_C(1) << 52)
wse_status wse_xsd_read_duration(const char *text, int64_t *ms_r, wse_error *err);
/* Milliseconds since 1970. A time without a zone is UTC. */
wse_status wse_xsd_read_time(const char *text, int64_t *time_r, wse_error *err);
/* The same, or a duration back from wse_wall(). */
wse_status wse_xsd_read_time_or_age(const char *text, int64_t *time_r, wse_error *err);

/* Seconds only, as "PT600S" or "PT0.250S": some clients read no other form. */
wse_xsd_text wse_xsd_duration(int64_t ms);
/* In UTC with "Z", and with a fraction only if there is one. */
wse_xsd_text wse_xsd_time(int64_t time);

#endif
