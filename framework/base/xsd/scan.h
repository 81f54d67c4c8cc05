/* Steps through the text of a duration or a time. Each takes what it reads off the front. */
#ifndef WSE_BASE_XSD_SCAN_H
#define WSE_BASE_XSD_SCAN_H

#include "base/xsd/xsd.h"

bool wse_scan_char(wse_span *rest, char expected);
/* Returns how many digits there were. The value stops at WSE_XSD_LONGEST. */
size_t wse_scan_number(wse_span *rest, int64_t *value_r);
/* Likewise after a decimal point. `finer_r`: was there more than whole milliseconds? */
size_t wse_scan_fraction(wse_span *rest, int64_t *ms_r, bool *finer_r);

#endif
