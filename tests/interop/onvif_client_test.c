/* npm's onvif package takes the daemon for a camera. */
#include <sys/stat.h>

#include "tests/interop/peers.h"

#define CAMERA                                         \
	"[source app]\nplugin = inbox\nretain = yes\n" \
	"topic_namespace = http://www.onvif.org/ver10/topics\n"

static wse_rig_process *connect_to(const wse_rig *rig, const char *password, const char *tokens)
{
	return spawn_node("onvif-client.js",
	                  WORDS(test_format("PORT=%d", rig_port(rig)), "ONVIF_USER=ann",
	                        test_format("ONVIF_PASSWORD=%s", password),
	                        test_format("ONVIF_TOKENS=%s", tokens)));
}

static void expect_motion_seen(wse_rig *rig, const char *tokens)
{
	publish(rig, "app", NULL, "<IsMotion>false</IsMotion>", .subject = "RuleEngine/Motion");
	wse_rig_process *client = connect_to(rig, "secret", tokens);
	rig_await_stdout(client, "Initialized");
	publish(rig, "app", NULL, "<IsMotion>true</IsMotion>", .subject = "RuleEngine/Motion");

	EXPECT_THAT(rig_exit_status(client) == 0, "%s", rig_stderr(client));
	EXPECT_STR(rig_stdout(client), "model app\npull points true\ntopics motion\n"
	                               "tns1:RuleEngine/Motion Initialized IsMotion=false\n"
	                               "tns1:RuleEngine/Motion Changed IsMotion=true\n");
	EXPECT_INT(json_array_size(rig_get_json(rig, "/subscriptions")), 0);
}

TEST(it_pulls_events_with_a_username_token)
{
	REQUIRE(chmod(test_write(test_scratch("tokens"), "ann:secret\n"), 0600) == 0);
	wse_rig *rig = rig_start("[server]\ntoken_users = tokens\n" CAMERA);
	expect_motion_seen(rig, "yes");

	wse_rig_process *stranger = connect_to(rig, "guess", "yes");
	EXPECT_INT(rig_exit_status(stranger), 1);
	EXPECT_CONTAINS(rig_stderr(stranger), "wrong user name or password");
}

TEST(it_pulls_events_with_http_digest)
{
	test_write(test_scratch("digests"), "ann:cameras:8ae1cdaf8584a90ab2f5e35603bf9c1f\n");
	expect_motion_seen(rig_start("[server]\ndigest_users = digests\n" CAMERA), "no");
}
