#include "core/pool/bookmark.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS 16 /* of the pool's identity, and of the position */

wse_bookmark wse_bookmark_write(const char *pool_identity, wse_position cursor)
{
	wse_bookmark bookmark;
	snprintf(bookmark.text, sizeof(bookmark.text), "%.16s-%016" PRIx64, pool_identity, cursor);
	return bookmark;
}

static bool starts_with_half(const char *text)
{
	return strspn(text, "0123456789abcdefABCDEF") == DIGITS;
}

wse_status wse_bookmark_read(const char *text, const char *pool_identity, wse_position *cursor_r,
                             wse_error *err)
{
	wse_span bookmark = wse_span_trim(wse_span_of(text));
	if (bookmark.size != 2 * DIGITS + 1 || !starts_with_half(bookmark.data) ||
	    bookmark.data[DIGITS] != '-' || !starts_with_half(bookmark.data + DIGITS + 1))
		return wse_fail(err, WSE_INVALID, "the bookmark is not one that wsevent writes");
	if (strncasecmp(bookmark.data, pool_identity, DIGITS) != 0)
		return wse_fail(err, WSE_EXPIRED, "the bookmark belongs to another event pool");
	*cursor_r = strtoull(bookmark.data + DIGITS + 1, NULL, 16);
	return WSE_OK;
}
