/* The scripts that a newcomer runs first. */
#include "tests/scenario/command.h"

static const char *copy_script(const char *name)
{
	const char *path = test_format("scripts/%s", name);
	return test_write(test_scratch(path), test_read(test_source(path)));
}

/* It installs nothing, and takes the build under test for its own. */
static wse_rig_process *run_demo(const char *log)
{
	test_append(
		copy_script("common.sh"),
		test_format("need_packages() { :; }\nbuild() { built='%s'; }\n", test_built("")));
	const char *temporary = test_format("TMPDIR=%s", test_mkdir(test_scratch("tmp")));
	return rig_run(WORDS("sh", copy_script("demo"), log), .env = WORDS(temporary));
}

TEST(the_demo_shows_a_log_and_the_load_and_leaves_nothing)
{
	const char *shown =
		EXPECT_DONE(run_demo(test_write(test_scratch("my app.log"), "a<b\r\nc\n")));
	EXPECT_CONTAINS(shown, ">a&lt;b</Line>\n<Line xmlns=\"urn:wsevent:1\">c</Line>\n");
	EXPECT_INT(test_count(shown, "</Load>"), 3);
	EXPECT_STR(test_glob(test_scratch("tmp/*"), NULL)[0], NULL);

	const char *address = strstr(shown, "http://");
	REQUIRE(address);
	const char *url = test_format("%.*s", (int)strcspn(address, "\n"), address);
	EXPECT_EXIT(run_bare(WORDS("--url", url, "status")), 1, "connect");
}

TEST(the_demo_says_why_a_log_will_not_do)
{
	EXPECT_EXIT(run_demo("none.log"), 1, "cannot read the file none.log");
	EXPECT_EXIT(run_demo(test_write(test_scratch("empty.log"), "")), 1, "no whole line");
}

static wse_rig_process *configure(const char *flavour)
{
	const char *script = ". \"$0\" && configure \"$1\" && ls \"$built\"";
	return rig_run(WORDS("sh", "-c", script, copy_script("common.sh"), flavour));
}

TEST(a_source_folder_that_was_configured_by_hand_is_the_release_build)
{
	test_write(test_scratch("config.status"), "");
	EXPECT_CONTAINS(EXPECT_DONE(configure("release")), "config.status");
	EXPECT_EXIT(configure("address"), 1, "make distclean");
}
