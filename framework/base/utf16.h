/* Valid UTF-8 as little-endian UTF-16, for peers that ask for it. */
#ifndef WSE_BASE_UTF16_H
#define WSE_BASE_UTF16_H

#include "base/text.h"

#define WSE_UTF16_BOM_SIZE 2

/* How many bytes the text takes in UTF-16, without a byte order mark. */
size_t wse_utf16_size(wse_span utf8);
/* Converts in place, and puts a byte order mark first. */
void wse_utf16_encode(wse_text *text);

#endif
