#include "base/xsd/scan.h"

#include "base/memory.h"

static char take(wse_span *rest)
{
	rest->size--;
	return *rest->data++;
}

static bool at_digit(const wse_span *rest)
{
	return rest->size > 0 && *rest->data >= '0' && *rest->data <= '9';
}

bool wse_scan_char(wse_span *rest, char expected)
{
	if (rest->size == 0 || *rest->data != expected)
		return false;
	take(rest);
	return true;
}

size_t wse_scan_number(wse_span *rest, int64_t *value_r)
{
	size_t count = 0;
	for (*value_r = 0; at_digit(rest); count++) {
		int64_t value = *value_r * 10 + (take(rest) - '0');
		*value_r = WSE_MIN(value, WSE_XSD_LONGEST);
	}
	return count;
}

size_t wse_scan_fraction(wse_span *rest, int64_t *ms_r, bool *finer_r)
{
	size_t count = 0;
	*ms_r = 0;
	*finer_r = false;
	for (int64_t weight = 100; at_digit(rest); weight /= 10, count++) {
		int digit = take(rest) - '0';
		*ms_r += digit * weight;
		*finer_r |= weight == 0 && digit != 0;
	}
	return count;
}
