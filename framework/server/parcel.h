/* What nodes send each other: strings that each end with a NUL, and then any bytes. */
#ifndef WSE_SERVER_PARCEL_H
#define WSE_SERVER_PARCEL_H

#include <stdint.h>

#include "base/text.h"

void wse_parcel_add(wse_text *parcel, const char *string);
void wse_parcel_add_number(wse_text *parcel, int64_t number);
/* Keeps NULL apart from "". */
void wse_parcel_add_optional(wse_text *parcel, const char *string);

/* Each takes the next string off the parcel, and borrows it. Past the end they give "", 0, NULL. */
const char *wse_parcel_take(wse_span *parcel);
int64_t wse_parcel_take_number(wse_span *parcel);
const char *wse_parcel_take_optional(wse_span *parcel);

#endif
