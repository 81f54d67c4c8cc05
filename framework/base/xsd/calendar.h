/* The Gregorian calendar, for the readers of durations and of times. Months run from 1 to 12. */
#ifndef WSE_BASE_XSD_CALENDAR_H
#define WSE_BASE_XSD_CALENDAR_H

#include <stdint.h>

int wse_days_in_month(int64_t year, int month);
/* The same day and hour `months` later, or earlier. A day that the month lacks becomes its last. */
int64_t wse_add_months(int64_t time, int months);

#endif
