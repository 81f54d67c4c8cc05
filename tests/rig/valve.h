/* A loopback relay for one connection, that stops passing on what its client sends. */
#ifndef TESTS_RIG_VALVE_H
#define TESTS_RIG_VALVE_H

#include "tests/harness/harness.h"

typedef struct wse_rig_valve wse_rig_valve;

/* Relays the first connection to `server_port`, and of the client's bytes only `allowance`. */
wse_rig_valve *rig_valve(int server_port, size_t allowance);
int valve_port(const wse_rig_valve *valve);
/* Is the allowance used up? */
bool valve_is_shut(const wse_rig_valve *valve);
/* Hangs up on both, and refuses new connections. Every valve needs it. */
void valve_remove(wse_rig_valve *valve);

#endif
