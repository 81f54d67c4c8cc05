#include "base/clock.h"

#include <stdatomic.h>
#include <time.h>

static _Atomic int64_t now_shift;
static _Atomic int64_t wall_shift;

static int64_t read_microseconds(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return (int64_t)time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

int64_t wse_stopwatch(void)
{
	return read_microseconds(CLOCK_MONOTONIC);
}

int64_t wse_now(void)
{
	return wse_stopwatch() / 1000 + now_shift;
}

int64_t wse_wall(void)
{
	return read_microseconds(CLOCK_REALTIME) / 1000 + wall_shift;
}

void wse_clock_shift(int64_t now_by, int64_t wall_by)
{
	wall_shift += wall_by;
	now_shift += now_by;
}
