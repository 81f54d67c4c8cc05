/* Registers the command as a publisher, and sends its heartbeats from a thread of their own. */
#ifndef WSE_CLI_PULSE_H
#define WSE_CLI_PULSE_H

#include "cli/arguments.h"

typedef struct cli_pulse cli_pulse;

/* Under the name that --register gives. Without that option there is none, and no failure. */
wse_status cli_pulse_start(const cli_arguments *arguments, cli_pulse **pulse_r, wse_error *err);
/* NULL for NULL. */
const char *cli_pulse_id(const cli_pulse *pulse);
/* Unless it `leaves`, the daemon will notice its silence. Accepts NULL. */
void cli_pulse_stop(cli_pulse **pulse, bool leaves);

#endif
