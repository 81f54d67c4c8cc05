/* The one clock that leases, retries and heartbeats read. Times are in milliseconds. */
#ifndef WSE_BASE_CLOCK_H
#define WSE_BASE_CLOCK_H

#include <stdint.h>

#define WSE_SECONDS(n) ((int64_t)(n)*1000)
#define WSE_MINUTES(n) (WSE_SECONDS(n) * 60)
#define WSE_HOURS(n) (WSE_MINUTES(n) * 60)
#define WSE_DAYS(n) (WSE_HOURS(n) * 24)

/* Never steps. For deadlines and intervals. */
int64_t wse_now(void);
/* Since 1970, in UTC. For what is shown or stored. */
int64_t wse_wall(void);
/* Microseconds that really pass, whatever a test does. For measuring our own work. */
int64_t wse_stopwatch(void);

/* Moves the clocks, so that tests need not wait. Follow it with wse_loop_settle_all. */
void wse_clock_shift(int64_t now_by, int64_t wall_by);

#endif
