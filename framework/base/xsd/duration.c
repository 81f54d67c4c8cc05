#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/xsd/calendar.h"
#include "base/xsd/scan.h"
#include "base/xsd/xsd.h"

/* More than WSE_XSD_LONGEST can hold, and few enough for an int. */
#define MOST_MONTHS 2000000

typedef struct {
	int64_t months;
	int64_t ms;
	bool finer; /* has a part of a millisecond */
} duration;

typedef struct {
	char letter;
	int64_t months;
	int64_t ms;
} unit;

static const unit date_units[] = { { 'Y', 12, 0 }, { 'M', 1, 0 }, { 'D', 0, WSE_DAYS(1) } };
static const unit time_units[] = { { 'H', 0, WSE_HOURS(1) }, { 'M', 0, WSE_MINUTES(1) } };

static int64_t add_capped(int64_t sum, int64_t count, int64_t each)
{
	if (each > 0 && count > (WSE_XSD_LONGEST - sum) / each)
		return WSE_XSD_LONGEST;
	return sum + count * each;
}

/* Each unit is optional, and they come in order. Was there any? */
static bool scan_units(wse_span *rest, const unit *units, size_t count, duration *sum)
{
	bool any = false;
	for (size_t i = 0; i < count; i++) {
		wse_span after = *rest;
		int64_t number;
		if (!wse_scan_number(&after, &number) || !wse_scan_char(&after, units[i].letter))
			continue;
		sum->months = add_capped(sum->months, number, units[i].months);
		sum->ms = add_capped(sum->ms, number, units[i].ms);
		*rest = after;
		any = true;
	}
	return any;
}

static bool scan_seconds(wse_span *rest, duration *sum)
{
	int64_t seconds, ms = 0;
	size_t digits = wse_scan_number(rest, &seconds);
	if (wse_scan_char(rest, '.'))
		digits += wse_scan_fraction(rest, &ms, &sum->finer);
	sum->ms = add_capped(add_capped(sum->ms, seconds, 1000), ms, 1);
	return digits > 0 && wse_scan_char(rest, 'S');
}

static bool scan_duration(wse_span rest, duration *sum)
{
	if (!wse_scan_char(&rest, 'P'))
		return false;
	bool any = scan_units(&rest, date_units, WSE_COUNT(date_units), sum);
	if (wse_scan_char(&rest, 'T')) {
		any = scan_units(&rest, time_units, WSE_COUNT(time_units), sum);
		if (rest.size > 0)
			any = scan_seconds(&rest, sum);
	}
	return any && rest.size == 0;
}

/* How long it is, forwards or backwards from now. */
static int64_t length_of(const duration *sum, int sign)
{
	int64_t ms = sum->ms;
	if (sum->months > 0) {
		int64_t now = wse_wall();
		int months = (int)WSE_MIN(sum->months, MOST_MONTHS);
		ms = add_capped(ms, sign * (wse_add_months(now, sign * months) - now), 1);
	}
	return ms == 0 && sum->finer ? 1 : ms;
}

bool wse_xsd_looks_like_duration(const char *text)
{
	wse_span rest = wse_span_trim(wse_span_of(text));
	wse_scan_char(&rest, '-');
	return wse_scan_char(&rest, 'P');
}

wse_status wse_xsd_read_duration(const char *text, int64_t *ms_r, wse_error *err)
{
	wse_span rest = wse_span_trim(wse_span_of(text));
	int sign = wse_scan_char(&rest, '-') ? -1 : 1;
	duration sum = { 0 };
	if (!scan_duration(rest, &sum))
		return wse_fail(err, WSE_INVALID,
		                "\"%.60s\" is not a duration such as PT30S or P1DT12H", text);
	*ms_r = sign * length_of(&sum, sign);
	return WSE_OK;
}

wse_xsd_text wse_xsd_duration(int64_t ms)
{
	wse_xsd_text out;
	const char *sign = ms < 0 ? "-" : "";
	uint64_t length = ms < 0 ? -(uint64_t)ms : (uint64_t)ms;
	if (length % 1000 == 0)
		snprintf(out.text, sizeof(out.text), "%sPT%" PRIu64 "S", sign, length / 1000);
	else
		snprintf(out.text, sizeof(out.text), "%sPT%" PRIu64 ".%03" PRIu64 "S", sign,
		         length / 1000, length % 1000);
	return out;
}
