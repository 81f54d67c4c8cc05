/* The last 1,000 endings. The caller does the locking. */
#ifndef WSE_MANAGER_ENDINGS_H
#define WSE_MANAGER_ENDINGS_H

#include "manager/manager.h"

typedef struct wse_endings wse_endings;

wse_endings *wse_endings_new(void);
void wse_endings_free(wse_endings **endings);
void wse_endings_add(wse_endings *endings, const wse_origin *origin, wse_end_cause cause,
                     const char *reason);
/* False if it is not remembered, or is not the caller's. */
bool wse_endings_find(const wse_endings *endings, const wse_uuid *id, const wse_caller *caller,
                      wse_ending *ending_r);

#endif
