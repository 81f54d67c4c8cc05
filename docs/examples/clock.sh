#!/bin/sh
# A producer for the exec plugin: the time, as XML, every five seconds.

while :; do
	echo '{"type": "heartbeat"}'
	printf '{"subject": "clock/utc", "action": "urn:example:Tick", "xml": "<Time>%s</Time>"}\n' \
		"$(date -u +%Y-%m-%dT%H:%M:%SZ)"
	sleep 5
done
