/* How a sink's answers go on the wire. */
#ifndef TESTS_RIG_ANSWER_H
#define TESTS_RIG_ANSWER_H

#include "tests/rig/sink.h"
#include "tests/rig/wire.h"

/* False if the connection is of no more use. */
bool rig_send_answer(wse_rig_wire *wire, const rig_answer *answer, const char *message_id,
                     bool ack_requested);

#endif
