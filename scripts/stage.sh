# shellcheck shell=sh
# What the demos share: a scratch folder, and programs that end when the demo does.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

started=

# end_later PID. The latest go first, so that listeners can still unsubscribe.
end_later() {
	started="$1 $started"
}

clean_up() {
	trap '' HUP INT TERM
	for process in $started; do
		kill "$process" 2>/dev/null || true
		wait "$process" || true
	done
	rm -rf "$work"
}

set_stage() {
	build release
	work=$(mktemp -d)
	trap clean_up EXIT
	trap 'exit 1' HUP INT PIPE TERM
}

# await_line PID NAME PATTERN: prints what the pattern's group matches, once NAME.log has that.
await_line() {
	for _ in $(seq 300); do
		sed -n "s|.*$3.*|\\1|p" "$work/$2.log" 2>/dev/null | grep -m 1 . && return
		kill -0 "$1" 2>/dev/null || break
		sleep 0.1
	done
	die "$2 did not start: $(cat "$work/$2.log")"
}

# start_daemon NAME ARGUMENT...: on a free loopback port. Sets $daemon and $url.
start_daemon() {
	name=$1
	shift
	"$built/wseventd" -o server.listen=http://127.0.0.1:0 -o "server.state=$work/$name" \
		-o "server.plugin_dir=$built/plugins/.libs" "$@" 2>>"$work/$name.log" &
	daemon=$!
	end_later "$daemon"
	# shellcheck disable=SC2034 # for the demos
	url=$(await_line "$daemon" "$name" 'listening on \(http:[^ ]*\)')
}
