/* The header OptionSet (clause 6.4). */
#ifndef WSE_SOAP_WSMAN_OPTIONS_H
#define WSE_SOAP_WSMAN_OPTIONS_H

#include "soap/call.h"

/* Has the Option or Selector that Name, in any letter case? */
bool wse_wsman_is_named(const xmlNode *element, const char *name);
/* Refuses options that have MustComply and are not offered with the call's operation. */
wse_status wse_wsman_check_options(wse_call *call);

/* The last Option of that name; NULL if there is none. */
const xmlNode *wse_wsman_option(const wse_call *call, const char *name);
/* An option that is absent is false, and one that is empty is true. */
wse_status wse_wsman_read_flag(wse_call *call, const char *name, bool *flag_r);
/* A dateTime, or a duration back from now. Leaves `time` alone if the option is absent. */
wse_status wse_wsman_read_time(wse_call *call, const char *name, int64_t *time);

#endif
