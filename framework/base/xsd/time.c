#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/xsd/calendar.h"
#include "base/xsd/scan.h"
#include "base/xsd/xsd.h"

/* Any time that WSE_XSD_LONGEST can reach from today can be read back. */
#define LAST_YEAR 999999

static bool scan_field(wse_span *rest, int64_t least, int64_t most, int64_t *value_r)
{
	return wse_scan_number(rest, value_r) == 2 && *value_r >= least && *value_r <= most;
}

static bool scan_date(wse_span *rest, int64_t *midnight_r)
{
	int64_t year, month, day;
	if (wse_scan_number(rest, &year) < 4 || year > LAST_YEAR || !wse_scan_char(rest, '-') ||
	    !scan_field(rest, 1, 12, &month) || !wse_scan_char(rest, '-') ||
	    !scan_field(rest, 1, wse_days_in_month(year, (int)month), &day))
		return false;
	struct tm date = { .tm_year = (int)year - 1900,
		           .tm_mon = (int)month - 1,
		           .tm_mday = (int)day };
	*midnight_r = WSE_SECONDS(timegm(&date));
	return true;
}

static bool scan_hours_and_minutes(wse_span *rest, int64_t *ms_r)
{
	int64_t hours, minutes;
	if (!scan_field(rest, 0, 24, &hours) || !wse_scan_char(rest, ':') ||
	    !scan_field(rest, 0, 59, &minutes))
		return false;
	*ms_r = WSE_HOURS(hours) + WSE_MINUTES(minutes);
	return true;
}

/* 24:00:00 is the end of the day, and nothing comes after it. */
static bool scan_time_of_day(wse_span *rest, int64_t *ms_r)
{
	int64_t seconds, ms = 0;
	bool finer = false;
	if (!scan_hours_and_minutes(rest, ms_r) || !wse_scan_char(rest, ':') ||
	    !scan_field(rest, 0, 59, &seconds) ||
	    (wse_scan_char(rest, '.') && !wse_scan_fraction(rest, &ms, &finer)))
		return false;
	*ms_r += WSE_SECONDS(seconds) + ms;
	return *ms_r + finer <= WSE_DAYS(1);
}

static bool scan_zone(wse_span *rest, int64_t *offset_r)
{
	*offset_r = 0;
	if (rest->size == 0 || wse_scan_char(rest, 'Z'))
		return true;
	bool west = wse_scan_char(rest, '-');
	if ((!west && !wse_scan_char(rest, '+')) || !scan_hours_and_minutes(rest, offset_r) ||
	    *offset_r > WSE_HOURS(14))
		return false;
	if (west)
		*offset_r = -*offset_r;
	return true;
}

wse_status wse_xsd_read_time(const char *text, int64_t *time_r, wse_error *err)
{
	wse_span rest = wse_span_trim(wse_span_of(text));
	int64_t midnight, time_of_day, offset;
	const char *wrong = NULL;
	if (!scan_date(&rest, &midnight))
		wrong = "date";
	else if (!wse_scan_char(&rest, 'T') || !scan_time_of_day(&rest, &time_of_day))
		wrong = "time of day";
	else if (!scan_zone(&rest, &offset) || rest.size > 0)
		wrong = "zone";
	if (wrong)
		return wse_fail(err, WSE_INVALID,
		                "\"%.60s\" has no valid %s; a dateTime looks like "
		                "2030-01-31T08:00:00Z",
		                text, wrong);
	*time_r = midnight + time_of_day - offset;
	return WSE_OK;
}

wse_xsd_text wse_xsd_time(int64_t time)
{
	int ms = (int)((time % 1000 + 1000) % 1000);
	time_t seconds = (time_t)(time / 1000 - (time % 1000 < 0));
	struct tm date;
	gmtime_r(&seconds, &date);

	wse_xsd_text out;
	size_t size = (size_t)snprintf(out.text, sizeof(out.text), "%04d", date.tm_year + 1900);
	size += strftime(out.text + size, sizeof(out.text) - size, "-%m-%dT%H:%M:%S", &date);
	if (ms == 0)
		snprintf(out.text + size, sizeof(out.text) - size, "Z");
	else
		snprintf(out.text + size, sizeof(out.text) - size, ".%03dZ", ms);
	return out;
}

wse_status wse_xsd_read_time_or_age(const char *text, int64_t *time_r, wse_error *err)
{
	if (!wse_xsd_looks_like_duration(text))
		return wse_xsd_read_time(text, time_r, err);
	int64_t age = 0;
	WSE_TRY(wse_xsd_read_duration(text, &age, err));
	/* "PT5M" and "-PT5M" can both only mean five minutes ago. */
	*time_r = wse_wall() - llabs(age);
	return WSE_OK;
}
