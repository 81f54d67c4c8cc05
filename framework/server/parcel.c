#include "server/parcel.h"

#include <stdlib.h>
#include <string.h>

void wse_parcel_add(wse_text *parcel, const char *string)
{
	wse_text_add_span(parcel, (wse_span){ string, strlen(string) + 1 });
}

void wse_parcel_add_number(wse_text *parcel, int64_t number)
{
	wse_text_addf(parcel, "%lld", (long long)number);
	wse_parcel_add(parcel, "");
}

void wse_parcel_add_optional(wse_text *parcel, const char *string)
{
	wse_text_add(parcel, string ? "=" : "");
	wse_parcel_add(parcel, string ? string : "");
}

const char *wse_parcel_take(wse_span *parcel)
{
	const char *string = parcel->data;
	const char *end = memchr(string, '\0', parcel->size);
	size_t size = end ? (size_t)(end - string) + 1 : parcel->size;
	*parcel = (wse_span){ string + size, parcel->size - size };
	return end ? string : "";
}

int64_t wse_parcel_take_number(wse_span *parcel)
{
	return strtoll(wse_parcel_take(parcel), NULL, 10);
}

const char *wse_parcel_take_optional(wse_span *parcel)
{
	const char *string = wse_parcel_take(parcel);
	return *string ? string + 1 : NULL;
}
