/*
 * All that a scenario test needs: a real daemon, and the peers that talk to it.
 *
 *     wse_rig *rig = rig_start("");
 *     wse_rig_sink *sink = rig_sink();
 *
 *     subscribe(rig, "app", .notify_to = sink, .expires = "PT10M");
 *     publish(rig, "app", "urn:example:DiskFull", "<Disk>sda</Disk>");
 *     EXPECT_EVENT(sink, "urn:example:DiskFull", "/Disk = 'sda'");
 *
 * Macros that end in `...` take named arguments, the fields of the struct above them. Nothing
 * that the rig returns is freed by the test, and what still runs at its end is stopped.
 */
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include "base/clock.h"
#include "tests/harness/harness.h"
#include "tests/rig/certificate.h"
#include "tests/rig/client.h"
#include "tests/rig/daemon.h"
#include "tests/rig/message.h"
#include "tests/rig/process.h"
#include "tests/rig/sink.h"
#include "tests/rig/subscriber.h"
#include "tests/rig/wire.h"

/* Once the daemon has gone idle, the sink has nothing that the test has not taken. */
#define EXPECT_NO_EVENT(rig, sink) (settle(rig), rig_check_no_event(HERE, (sink)))

#endif
