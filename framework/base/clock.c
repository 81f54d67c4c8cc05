#include "base/clock.h"

#include <stdatomic.h>
#include <time.h>

static _Atomic int64_t now_shift;
static _Atomic int64_t wall_shift;

static int64_t read_clock(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return WSE_SECONDS(time.tv_sec) + time.tv_nsec / 1000000;
}

int64_t wse_now(void)
{
	return read_clock(CLOCK_MONOTONIC) + now_shift;
}

int64_t wse_wall(void)
{
	return read_clock(CLOCK_REALTIME) + wall_shift;
}

void wse_clock_shift(int64_t now_by, int64_t wall_by)
{
	wall_shift += wall_by;
	now_shift += now_by;
}
