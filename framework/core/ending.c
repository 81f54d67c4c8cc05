#include "core/ending.h"

#include "base/memory.h"
#include "base/text.h"

#define ROW(cause, name, announced) [cause] = { name, announced },
static const struct {
	const char *name;
	bool announced;
} causes[] = { WSE_END_CAUSES(ROW) };

const char *wse_end_cause_name(wse_end_cause cause)
{
	return causes[cause].name;
}

bool wse_end_cause_named(const char *name, wse_end_cause *cause_r)
{
	for (*cause_r = 0; *cause_r < WSE_COUNT(causes); ++*cause_r) {
		if (wse_same(causes[*cause_r].name, name))
			return true;
	}
	return false;
}

bool wse_end_cause_is_announced(wse_end_cause cause)
{
	return causes[cause].announced;
}
