#include <stdlib.h>
#include <wse/plugin.h>

#define NS "urn:wsevent:1"

static const wse_option options[] = {
	{ "interval", WSE_DURATION, "5s", "Time between samples" },
};

static void sample(wse_plugin *self, void *arg)
{
	(void)arg;
	double load;
	if (getloadavg(&load, 1) != 1)
		wse_log(self, WSE_WARNING, "the load average is unavailable");
	else
		wse_publishf(self, "cpu/load", NS "/Load", "<Load xmlns='" NS "'>%.2f</Load>",
		             load);
}

static wse_status start(wse_plugin *self)
{
	return wse_every(self, wse_config_ms(self, "interval"), sample, NULL);
}

WSE_PLUGIN("load", options, .start = start);
