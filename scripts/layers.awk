# Checks that includes point one way. Each folder may use itself and the folders listed for it.

BEGIN {
	uses["include"] = ""
	uses["plugins"] = ""
	uses["base"] = ""
	uses["core"] = "base"
	uses["repository"] = "base core"
	uses["delivery"] = "base core cluster"
	uses["cluster"] = "base core"
	uses["server"] = "base core"
	uses["manager"] = "base core cluster delivery"
	uses["distribution"] = "base core cluster delivery manager"
	uses["host"] = "base core cluster delivery manager"
	uses["longpoll"] = "base core delivery server"
	uses["forward"] = "base core cluster manager server"
	uses["explain"] = "base core manager server"
	front_end = "base core cluster delivery manager distribution host server longpoll forward explain"
	uses["soap"] = front_end " generated"
	uses["api"] = front_end " generated"
	uses["embed"] = front_end " repository soap api"
	uses["daemon"] = "base embed"
	uses["moving"] = "base core cluster delivery distribution repository embed"
	uses["cli"] = "base core server moving"
}

function folder(path) {
	sub(/^framework\//, "", path)
	sub(/\/.*/, "", path)
	return path
}

FILENAME ~ /^(framework|repository|plugins)\// && /^#include ".*\// {
	split($0, quoted, "\"")
	from = folder(FILENAME)
	to = folder(quoted[2])
	if (!index(" " from " " uses[from] " ", " " to " ")) {
		printf "%s:%d: %s may not include from %s\n", FILENAME, FNR, from, to
		failed = 1
	}
}

END {
	exit failed
}
