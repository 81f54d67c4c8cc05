/* Python's zeep, which knows only what the served contracts tell it. */
#include <sys/stat.h>

#include "tests/interop/peers.h"

TEST(it_speaks_every_contract)
{
	REQUIRE(chmod(test_write(test_scratch("tokens"), "ann:secret\n"), 0600) == 0);
	wse_rig *rig = rig_start("[server]\ntoken_users = tokens\nanonymous = publish\n"
	                         "[delivery]\ntrusted_users = ann\n"
	                         "[source app]\nplugin = inbox\nretain = yes\n"
	                         "topic_namespace = http://www.onvif.org/ver10/topics\n");
	wse_rig_sink *sink = rig_sink();
	wse_rig_process *client =
		spawn_zeep("zeep-client.py", WORDS(test_format("URL=%s", rig_url(rig)),
	                                           test_format("SINK=%s", sink_url(sink))));
	rig_await_stdout(client, "published");
	for (int i = 0; i < 3; i++)
		EXPECT_VALUE(next_message(sink), "//ex:Low", "/var");
	EXPECT_STR(json_string_value(json_object_get(
			   json_array_get(rig_get_json(rig, "/subscriptions"), 0), "owner")),
	           "ann");

	rig_feed(client, "\n");
	EXPECT_THAT(rig_exit_status(client) == 0, "%s", rig_stderr(client));
	EXPECT_INT(json_array_size(rig_get_json(rig, "/subscriptions")), 0);
}
