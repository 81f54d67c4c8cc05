/* Every source here has a directory of the test's own, so the machine's journal is never read. */
#include <unistd.h>

#include "tests/rig/rig.h"

#define ACTION "urn:wsevent:1/Journal"
/* 2026-02-03T04:05:06Z */
#define EPOCH_MICROSECONDS 1770091506000000

static wse_rig *rig;
static wse_rig_sink *sink;
static wse_text entries; /* in the export format, and yet to be written */
static long entry_count;

static void add_entry(const char *fields)
{
	entry_count++;
	wse_text_addf(&entries,
	              "__REALTIME_TIMESTAMP=%lld\n__MONOTONIC_TIMESTAMP=%ld\n"
	              "_BOOT_ID=0123456789abcdef0123456789abcdef\n%s",
	              (long long)EPOCH_MICROSECONDS + entry_count, entry_count, fields);
}

static void need_plugin(void)
{
	if (!test_exists(test_built("plugins/.libs/journal.so")))
		SKIP("the journal plugin was not built, for want of libsystemd");
	test_mkdir(test_scratch("journal"));
}

static const char *journal_file(const char *name)
{
	return test_scratch(test_format("journal/%s.journal", name));
}

static void write_entries(const char *name)
{
	need_plugin();
	if (!test_exists("/lib/systemd/systemd-journal-remote") &&
	    !test_exists(test_source("build/unpacked/systemd-journal-remote")))
		SKIP("needs systemd-journal-remote; scripts/test unpacks it");
	const char *input = test_write_bytes(test_scratch("export"), wse_text_span(&entries));
	wse_text_free(&entries);
	wse_rig_process *writer = rig_run(WORDS(test_source("scripts/journal-remote"), "--output",
	                                        journal_file(name), input));
	REQUIRE_THAT(rig_exit_status(writer) == 0, "%s", rig_stderr(writer));
}

static void write_numbers(const char *name, long first, long last)
{
	for (long n = first; n <= last; n++)
		add_entry(test_format("MESSAGE=%ld\n\n", n));
	write_entries(name);
}

static void start_journal(const char *more_settings)
{
	need_plugin();
	rig = rig_start(test_format("[source log]\nplugin = journal\ndirectory = %s\n%s",
	                            test_scratch("journal"), more_settings));
}

static void listen_to(const char *subject)
{
	sink = rig_sink();
	subscribe(rig, "log", .notify_to = sink, .subject = subject, .mode = RIG_EVENTS,
	          .bookmark = RIG_EARLIEST, .max_elements = 1000);
}

static void expect_messages(long first, long last)
{
	for (long n = first; n <= last; n++)
		EXPECT_EVENT(sink, ACTION, test_format("/w:Journal/w:MESSAGE = '%ld'", n));
}

TEST(an_entry_arrives_with_its_fields_under_unit_severity_and_program)
{
	add_entry("MESSAGE=<a> & b\nPRIORITY=3\n_SYSTEMD_UNIT=mail.service\n"
	          "SYSLOG_IDENTIFIER=postfix/smtpd\n_COMM=smtpd\nTAG=x\nTAG=y\n\n");
	add_entry("MESSAGE=bare\nPRIORITY=33\n_COMM=sh\n\n");
	write_entries("a");
	start_journal("");
	listen_to("mail.service/err/postfix%2Fsmtpd");
	EXPECT_EVENT(sink, ACTION,
	             "/w:Journal[w:Time = '2026-02-03T04:05:06.000001Z' and "
	             "w:MESSAGE = '<a> & b' and w:_COMM = 'smtpd' and count(w:TAG) = 2]");
	listen_to("-/-/sh");
	EXPECT_EVENT(sink, ACTION, "//w:MESSAGE = 'bare'");
}

TEST(binary_values_become_text_and_long_ones_are_marked_as_cut)
{
	static const char binary[] = "MESSAGE\n\5\0\0\0\0\0\0\0x\0\n\xFFy\n\n";
	add_entry(test_format("CORE=%s\n", test_repeat("z", 300000)));
	wse_text_add_span(&entries, (wse_span){ binary, sizeof(binary) - 1 });
	write_entries("a");
	start_journal("");
	listen_to(NULL);
	EXPECT_EVENT(sink, ACTION,
	             "//w:MESSAGE = 'x\xEF\xBF\xBD\n\xEF\xBF\xBDy' and "
	             "string-length(//w:CORE[@cut = 'true']) = 65536");
}

TEST(it_follows_the_journal_and_resumes_without_gap_or_repeat)
{
	write_numbers("a", 1, 300);
	start_journal("");
	listen_to(NULL);
	expect_messages(1, 300);
	write_numbers("a", 301, 302);
	expect_messages(301, 302);
	settle(rig);
	rig_kill(rig);
	write_numbers("a", 303, 304);
	rig_restart(rig, NULL);
	write_numbers("b", 305, 305);
	listen_to(NULL);
	expect_messages(1, 305);
}

TEST(from_the_end_applies_only_to_the_first_start)
{
	write_numbers("a", 1, 2);
	start_journal("from = end\n");
	rig_kill(rig);
	write_numbers("a", 3, 4);
	rig_restart(rig, NULL);
	listen_to(NULL);
	expect_messages(3, 4);
}

TEST(the_end_of_an_empty_journal_is_its_start)
{
	start_journal("from = end\n");
	rig_kill(rig);
	write_numbers("a", 1, 2);
	rig_restart(rig, NULL);
	listen_to(NULL);
	expect_messages(1, 2);
}

TEST(when_its_place_was_vacuumed_away_it_warns_and_goes_on_with_the_next_entry)
{
	write_numbers("a", 1, 2);
	start_journal("");
	listen_to(NULL);
	expect_messages(1, 2);
	settle(rig);
	rig_stop(rig);
	REQUIRE(unlink(journal_file("a")) == 0);
	write_numbers("b", 3, 4);
	rig_restart(rig, NULL);
	expect_messages(3, 4);
	EXPECT_CONTAINS(rig_log(rig), "the last entry read is gone");
}

TEST(matches_choose_entries_and_wrong_settings_are_named)
{
	write_numbers("a", 1, 5);
	start_journal(test_format("match = MESSAGE=3\nmatch = MESSAGE=4\n"
	                          "[source typo]\nplugin = journal\ndirectory = %s\nmatch = unit\n"
	                          "[source lost]\nplugin = journal\ndirectory = %s\n",
	                          test_scratch("journal"), test_scratch("nowhere")));
	listen_to(NULL);
	expect_messages(3, 4);
	EXPECT_NO_EVENT(rig, sink);
	EXPECT_CONTAINS(rig_log(rig), "match = unit is not FIELD=value");
	EXPECT_CONTAINS(rig_log(rig), "nowhere: No such file or directory");
}
