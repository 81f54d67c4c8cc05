#include "core/ending.h"

#define ROW(cause, name, announced) [cause] = { name, announced },
static const struct {
	const char *name;
	bool announced;
} causes[] = { WSE_END_CAUSES(ROW) };

const char *wse_end_cause_name(wse_end_cause cause)
{
	return causes[cause].name;
}

bool wse_end_cause_is_announced(wse_end_cause cause)
{
	return causes[cause].announced;
}
