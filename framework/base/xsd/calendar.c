#include "base/xsd/calendar.h"

#include <stdbool.h>
#include <time.h>

#include "base/clock.h"
#include "base/memory.h"

int wse_days_in_month(int64_t year, int month)
{
	static const int days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
	bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
	return days[month - 1] + (month == 2 && leap);
}

int64_t wse_add_months(int64_t time, int months)
{
	time_t seconds = (time_t)(time / 1000);
	struct tm date;
	gmtime_r(&seconds, &date);

	int day = date.tm_mday;
	date.tm_mday = 1;
	date.tm_mon += months;
	time_t first = timegm(&date); /* which also carries the months into the year */
	day = WSE_MIN(day, wse_days_in_month(date.tm_year + 1900, date.tm_mon + 1));
	return WSE_SECONDS(first) + WSE_DAYS(day - 1) + time % 1000;
}
