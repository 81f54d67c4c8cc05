/* Any node serves any request. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/utf16.h"
#include "tests/rig/cluster.h"
#include "tests/scenario/distributors.h"
#include "tests/scenario/mediator_support.h"
#include "tests/scenario/wsn_support.h"

#define NODES 3
#define SECURITY_NS \
	"http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd"
#define JSON_PULLED "{'source': 'app'}"

static const rig_caller anyone = { 0 };

static wse_rig_nats *nats;
static wse_rig *nodes[NODES];
/* So long that no shard moves because the machine is busy. */
static const char *lease = "30s";

/* It is called "n" and its index. The settings go on in [server]. */
static void start_node(int index, const char *settings)
{
	if (!nats)
		nats = rig_nats_start(1, NULL);
	nodes[index] = rig_start(test_format("[cluster]\nnode = n%d\nlease = %s\n%s%s\n", index,
	                                     lease, rig_nats_settings(nats), settings));
}

static void freeze(int index)
{
	REQUIRE(kill(rig_pid(nodes[index]), SIGSTOP) == 0);
	REQUIRE(waitid(P_PID, (id_t)rig_pid(nodes[index]), &(siginfo_t){ 0 }, WSTOPPED | WNOWAIT) ==
	        0);
}

static unsigned shards_of(int index)
{
	return rig_shards(nodes[index]);
}

static void start_nodes(const char *settings)
{
	for (int i = 0; i < NODES; i++)
		start_node(i, settings);
	await_even_shards(nodes[0], nodes[1], nodes[2]);
}

/* The first holds every shard, and the second none. */
static void start_holder_and_front(const char *settings)
{
	start_node(0, settings);
	start_node(1, test_format("roles = manager\n%s", settings));
	AWAIT(shards_of(0) == 64);
}

static wse_rig_sub *at(int index, const wse_rig_sub *sub)
{
	return rig_via(sub, nodes[index]);
}

static wse_rig_sub *as(rig_caller caller, wse_rig_sub *sub)
{
	sub->as = caller;
	return sub;
}

static const char *pulled(int index, const json_t *sub, const char *limits)
{
	return json_data_of(json_at(pull_json(nodes[index], sub, "%s", limits), "events"));
}

static void publish_text(int index, const char *text)
{
	publish(nodes[index], "app", NULL, text, .type = "application/json");
}

/* Sends it, and leaves the answer to the test. */
static wse_rig_wire *begin_post(int index, const char *path, const char *type, const char *body)
{
	wse_rig_wire *wire = rig_connect(rig_port(nodes[index]));
	REQUIRE(rig_send(wire,
	                 test_format("POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: %s\r\n"
	                             "Content-Length: %zu\r\n\r\n%s",
	                             path, type, strlen(body), body)));
	return wire;
}

static wse_rig_wire *begin_json_pull(int index, const json_t *sub, const char *limits)
{
	return begin_post(index, json_sub_path(sub, "/pull"), "application/json",
	                  json_quoted(limits));
}

static const char *create_onvif_point(int index)
{
	return reference_path(nodes[index], wsn_call(nodes[index], ONVIF_EVENTS,
	                                             "tev:CreatePullPointSubscription", ""));
}

/* ONVIF refuses a second pull, which shows from outside that one waits at the holder. */
static bool is_waited_at(int index, const char *point)
{
	return strstr(onvif_pull(nodes[index], point, "PT0S", 1)->body, "is waiting there");
}

static wse_rig_wire *begin_onvif_pull(int index, const char *point)
{
	wse_rig_wire *wire = begin_post(
		index, point, "application/soap+xml",
		wsn_envelope("", "<tev:PullMessages><tev:Timeout>PT1M</tev:Timeout>"
	                         "<tev:MessageLimit>9</tev:MessageLimit></tev:PullMessages>"));
	AWAIT(is_waited_at(index, point));
	return wire;
}

static const char *onvif_values(const wse_rig_message *reply)
{
	return each_message(reply, "/tt:Data/tt:SimpleItem/@Value");
}

static void manage_in_soap(int first, int second, int third, long number)
{
	wse_rig_sub *sub = subscribe(nodes[first], "app", .expires = "PT10M");
	EXPECT_GRANTED(renew(at(second, sub), "PT20M"), "PT1200S");
	publish_numbers(nodes[second], "app", number, number);
	EXPECT_STR(rig_event_texts(pull(at(third, sub))), test_format("%ld", number));
	EXPECT_FAULT(pull(at(first, sub), .max_time = "PT0S"), "wsman:TimedOut", "no event");
	EXPECT_STATUS(get_status(at(first, sub)), 200);
	EXPECT_STATUS(unsubscribe(at(third, sub)), 200);
	for (int i = 0; i < NODES; i++)
		EXPECT_GONE(at(i, sub), "unsubscribed");
}

static void manage_in_json(int first, int second, int third)
{
	json_t *sub = subscribe_json(nodes[first], JSON_PULLED);
	const char *path = json_sub_path(sub, "");
	EXPECT_STATUS(post_json(nodes[second], json_sub_path(sub, "/renew"), "{'expires': 'PT9M'}"),
	              200);
	EXPECT_PROBLEM(post_json(nodes[third], json_sub_path(sub, "/renew"), "{'x': 1}"), 400, "x");
	publish_text(first, "7");
	EXPECT_STR(pulled(third, sub, "{}"), "7");
	EXPECT_STR(pulled(second, sub, "{'maxWait': 'PT0.05S'}"), "");
	EXPECT_JSON(rig_get_json(nodes[first], path), "sent", "1");
	EXPECT_STATUS(rig_http(nodes[third], "DELETE", path), 204);
	for (int i = 0; i < NODES; i++)
		EXPECT_JSON(json_of_reply(HERE, rig_http(nodes[i], "GET", path), 404),
		            "ended.cause", "'cancelled'");
}

TEST(one_node_subscribes_a_second_renews_and_a_third_pulls_and_unsubscribes)
{
	start_nodes("");
	for (int i = 0; i < NODES; i++) {
		manage_in_soap(i, (i + 1) % NODES, (i + 2) % NODES, i);
		manage_in_json(i, (i + 1) % NODES, (i + 2) % NODES);
	}
}

TEST(a_bookmark_is_good_on_every_node)
{
	start_nodes("");
	publish_text(2, "0");
	json_t *sub = subscribe_json(nodes[0], JSON_PULLED);
	publish_text(1, "1");
	const char *bookmark = json_text_at(pull_json(nodes[2], sub, "{}"), "bookmark");
	publish_text(0, "2");
	for (int i = 0; i < NODES; i++) {
		json_t *later =
			subscribe_json(nodes[i], "{'source': 'app', 'bookmark': '%s'}", bookmark);
		EXPECT_STR(pulled((i + 1) % NODES, later, "{}"), "2");
		/* The one in the answer to a Subscribe, whichever node holds that. */
		later = subscribe_json(nodes[(i + 2) % NODES],
		                       "{'source': 'app', 'bookmark': '%s'}",
		                       json_text_at(later, "bookmark"));
		EXPECT_STR(pulled(i, later, "{}"), "2");
	}
}

static const char *with_users(void)
{
	/* Of "secret". */
	const char *hash = "$6$rounds=1000$salt$HNxBeBnDfSfUrTj6KiLnmd7tGCvHEmcExh8kl/S0"
			   "cZ5WrCciNZgfhbpkeFQ4JfkHX.8vPq45lY0iINnCx1Lkm.";
	test_write(test_scratch("users"), test_replace("ann:#\nbob:#\nboss:#\n", "#", hash));
	REQUIRE(chmod(test_write(test_scratch("tokens"), "ann:open-sesame\n"), 0600) == 0);
	return "users = users\ntoken_users = tokens\nadmins = boss\n";
}

TEST(the_holder_knows_who_asked)
{
	start_holder_and_front(with_users());
	wse_rig_sub *sub = subscribe(nodes[0], "app", .as = user_ann);
	publish_numbers(nodes[0], "app", 1, 1);
	EXPECT_FAULT(pull(as(user_bob, at(1, sub))), "wsman:AccessDenied", "someone else");
	EXPECT_FAULT(unsubscribe(as(user_bob, at(1, sub))), "wsman:AccessDenied", "someone else");
	EXPECT_PROBLEM(rig_http(nodes[1], "DELETE", test_format("/subscriptions/%s", sub->id),
	                        .as = user_bob),
	               403, "someone else");
	EXPECT_STATUS(unsubscribe(as(anyone, at(1, sub))), 401);
	EXPECT_CONTAINS(rig_log(nodes[0]), "from bob at 127.0.0.1: ");
	EXPECT_LACKS(rig_log(nodes[1]), "from bob");

	EXPECT_STR(rig_event_texts(pull(at(1, sub))), "1");
	EXPECT_STATUS(unsubscribe(as(user_boss, at(1, sub))), 200);
}

/* What the test's NATS server has sent on that connection, up to the answer to a PING. */
static const char *overheard(wse_rig_wire *wire)
{
	wse_text text = { 0 };
	REQUIRE(rig_send(wire, "PING\r\n"));
	for (char byte;
	     !text.size || !strstr(text.data + text.size - WSE_MIN(text.size, 6), "PONG\r\n");) {
		REQUIRE(recv(wire->fd, &byte, 1, 0) == 1);
		wse_text_add_span(&text, (wse_span){ byte ? &byte : " ", 1 });
	}
	return test_keep(wse_text_take(&text));
}

TEST(credentials_stay_on_the_node_that_checked_them)
{
	start_holder_and_front(with_users());
	wse_rig_sub *sub = subscribe(nodes[0], "app", .as = user_ann);
	wse_rig_wire *wire = rig_connect(rig_nats_port(nats, 0));
	REQUIRE(rig_send(wire, "CONNECT {\"verbose\": false}\r\nSUB > 1\r\n"));
	overheard(wire);

	const char *token =
		"<Security xmlns='" SECURITY_NS "'><UsernameToken><Username>ann</Username>"
		"<Password>open-sesame</Password></UsernameToken></Security>";
	EXPECT_STATUS(get_status(at(1, sub)), 200);
	EXPECT_GRANTED(
		rig_soap(nodes[1], test_format("/subscriptions/%s", sub->id),
	                 rig_envelope(nodes[1], RIG_WSE "/Renew", token,
	                              "<wse:Renew><wse:Expires>PT7M</wse:Expires></wse:Renew>")),
		"PT420S");
	wse_text wide = { 0 };
	wse_text_add(&wide,
	             rig_envelope(nodes[1], RIG_WSE "/GetStatus", token, "<wse:GetStatus/>"));
	wse_utf16_encode(&wide);
	const wse_rig_message *reply =
		rig_http(nodes[1], "POST", test_format("/subscriptions/%s", sub->id),
	                 .body = test_keep(wide.data), .size = wide.size,
	                 .type = "application/soap+xml;charset=UTF-16");
	EXPECT_STATUS(reply, 200);
	EXPECT(wse_starts_with(reply->body, UTF16_BOM));

	const char *traffic = overheard(wire);
	EXPECT_CONTAINS(traffic, "<wse:GetStatus");
	EXPECT_CONTAINS(traffic, "<wse:Renew>");
	EXPECT_CONTAINS(traffic, "G e t S t a t u s");
	EXPECT_LACKS(traffic, "open-sesame");
	EXPECT_LACKS(traffic, "s e s a m e");
	EXPECT_LACKS(traffic, "YW5uOnNlY3JldA"); /* ann:secret */
}

TEST(a_large_reply_comes_whole_and_comes_again_unless_it_was_written)
{
	enum {
		EVENTS = 16,
		SIZE = 400000
	};
	const char *limits = "{'maxBytes': 16000000}";
	start_holder_and_front("");
	json_t *sub = subscribe_json(nodes[1], JSON_PULLED);
	const char *text = test_repeat("x", SIZE);
	for (int i = 0; i < EVENTS; i++)
		publish_text(0, test_format("\"%s\"", text));

	/* It is more than the sockets hold. */
	wse_rig_wire *wire = begin_json_pull(1, sub, limits);
	REQUIRE(poll(&(struct pollfd){ .fd = wire->fd, .events = POLLIN }, 1, TEST_PATIENCE_MS) ==
	        1);
	rig_hang_up(wire);

	json_t *events = json_at(pull_json(nodes[1], sub, "%s", limits), "events");
	REQUIRE(EXPECT_INT(json_array_size(events), EVENTS));
	for (int i = 0; i < EVENTS; i++)
		EXPECT(wse_same(json_text_at(json_array_get(events, i), "data"), text));
	publish_text(0, "1");
	EXPECT_STR(pulled(1, sub, "{}"), "1");
}

TEST(a_client_that_hangs_up_cancels_its_pull_at_the_holder_and_loses_nothing)
{
	start_holder_and_front("");
	const char *point = create_onvif_point(1);
	rig_hang_up(begin_onvif_pull(1, point));
	AWAIT(!is_waited_at(0, point));
	publish(nodes[1], "app", NULL, "<State>on</State>");
	EXPECT_STR(onvif_values(onvif_pull(nodes[1], point, "PT1M", 9)), "on");

	/* So does a node that dies, by its silence. */
	begin_onvif_pull(1, point);
	rig_kill(nodes[1]);
	AWAIT((rig_shift_clocks(nodes[0], 500, 0), !is_waited_at(0, point)));
	publish(nodes[0], "app", NULL, "<State>off</State>");
	EXPECT_STR(onvif_values(onvif_pull(nodes[0], point, "PT1M", 9)), "off");
}

TEST(a_pull_that_moves_waits_only_for_the_rest_of_its_time)
{
	start_node(1, "roles = manager");
	AWAIT(shards_of(1) == 64);
	const char *point = create_onvif_point(1);
	wse_rig_wire *wire = begin_onvif_pull(1, point);
	rig_shift_clocks(nodes[1], WSE_SECONDS(45), 0);
	start_node(0, "");
	AWAIT(shards_of(0) == 64);
	AWAIT(is_waited_at(0, point));
	rig_shift_clocks(nodes[0], WSE_SECONDS(15), 0);
	const wse_rig_message *reply = rig_receive(wire);
	REQUIRE(reply);
	EXPECT_XPATH(reply, "//tev:PullMessagesResponse[not(wsnt:NotificationMessage)]");
}

TEST(a_waiting_pull_follows_its_shard_there_and_back)
{
	lease = "2s";
	start_node(1, "roles = manager");
	AWAIT(shards_of(1) == 64);
	const char *point = create_onvif_point(1);
	json_t *sub = subscribe_json(nodes[1], JSON_PULLED);
	wse_rig_wire *json = begin_json_pull(1, sub, "{'maxWait': 'PT1M'}");
	wse_rig_wire *soap = begin_onvif_pull(1, point);

	start_node(0, "");
	AWAIT(shards_of(0) == 64);
	AWAIT(is_waited_at(0, point));
	rig_kill(nodes[0]);
	EXPECT_STATUS(post_json(nodes[1], json_sub_path(sub, "/renew"), "{}"), 200);

	publish(nodes[1], "app", NULL, "<State>on</State>");
	EXPECT_STR(onvif_values(rig_receive(soap)), "on");
	EXPECT_INT(json_array_size(json_at(json_of_reply(HERE, rig_receive(json), 200), "events")),
	           1);
}

TEST(a_holder_that_stops_repeats_nothing_and_one_that_freezes_is_passed_over)
{
	lease = "2s";
	start_holder_and_front("");
	json_t *sub = subscribe_json(nodes[1], JSON_PULLED);
	publish_text(1, "1");
	EXPECT_STR(pulled(1, sub, "{}"), "1");
	rig_stop(nodes[0]);
	publish_text(1, "2");
	EXPECT_STR(pulled(1, sub, "{}"), "2");

	rig_restart(nodes[0], NULL);
	AWAIT(shards_of(0) == 64);
	freeze(0);
	publish_text(1, "3");
	EXPECT_STR(pulled(1, sub, "{}"), "3");
	REQUIRE(kill(rig_pid(nodes[0]), SIGCONT) == 0);
}

typedef struct {
	json_t *sub;
	pthread_t thread;
} consumer;

static atomic_long final_number;

static void *consume(void *arg)
{
	const consumer *self = arg;
	for (long last = 0; !final_number || last < final_number;) {
		const char *data = pulled(1, self->sub, "{'maxEvents': 1, 'maxWait': 'PT0.2S'}");
		long number = *data ? strtol(data, NULL, 10) : last;
		/* A shard waits only a second for a reply under way, which may then come again. */
		if (number != last && !EXPECT_INT(number, ++last))
			break;
	}
	return NULL;
}

static atomic_bool has_enough;

static void *produce(void *arg WSE_UNUSED)
{
	long number = 0;
	while (!has_enough)
		publish_text(1, test_format("%ld", ++number));
	final_number = ++number;
	publish_text(1, test_format("%ld", number));
	return NULL;
}

TEST(busy_pullers_miss_nothing_and_see_no_error_while_nodes_come_and_go)
{
	start_holder_and_front("");
	consumer consumers[4];
	for (size_t i = 0; i < WSE_COUNT(consumers); i++) {
		consumers[i].sub = subscribe_json(nodes[1], JSON_PULLED);
		REQUIRE(pthread_create(&consumers[i].thread, NULL, consume, &consumers[i]) == 0);
	}
	pthread_t producer;
	REQUIRE(pthread_create(&producer, NULL, produce, NULL) == 0);
	for (long round = test_knob("WSE_TEST_ROUNDS", 1); round > 0; round--) {
		start_node(2, "");
		await_even_shards(nodes[0], nodes[2]);
		rig_stop(nodes[0]);
		rig_stop(nodes[2]);
		AWAIT(shards_of(1) == 64);
		rig_restart(nodes[0], NULL);
		AWAIT(shards_of(0) == 64);
	}
	has_enough = true;
	pthread_join(producer, NULL);
	for (size_t i = 0; i < WSE_COUNT(consumers); i++)
		pthread_join(consumers[i].thread, NULL);
}

TEST(without_nats_a_request_fails_with_that_cause)
{
	start_holder_and_front("");
	const char *point = create_onvif_point(1);
	wse_rig_sub *sub = subscribe(nodes[1], "app");
	wse_rig_wire *waiting = begin_onvif_pull(1, point);

	rig_nats_kill(nats, 0);
	EXPECT_CONTAINS(rig_xpath(rig_receive(waiting), "//s:Reason"), "NATS");
	EXPECT_FAULT(get_status(sub), "wsa:EndpointUnavailable", "NATS");
	EXPECT_PROBLEM(rig_http(nodes[1], "GET", test_format("/subscriptions/%s", sub->id)), 503,
	               "NATS");
	rig_kill(nodes[0]);
	rig_kill(nodes[1]);
}

static const wse_rig_message *send_context(int index, const char *operation, const char *context)
{
	const char *body = test_format(
		"<wsen:%s><wsen:EnumerationContext>%s</wsen:EnumerationContext></wsen:%s>",
		operation, context, operation);
	return rig_soap(
		nodes[index], "/wsman",
		rig_envelope(nodes[index], test_format(RIG_WSEN "/%s", operation), NULL, body));
}

static const char *enumerate_history(int index)
{
	const char *since =
		"<wsman:OptionSet><wsman:Option Name='Since'>PT1H</wsman:Option></wsman:OptionSet>";
	const wse_rig_message *reply = rig_soap(
		nodes[index], "/sources/app",
		rig_envelope(nodes[index], RIG_WSEN "/Enumerate", since, "<wsen:Enumerate/>"));
	EXPECT_STATUS(reply, 200);
	return rig_xpath(reply, "//wsen:EnumerationContext");
}

TEST(an_enumeration_goes_on_at_any_node_for_as_long_as_its_own_lives)
{
	start_holder_and_front("");
	publish_numbers(nodes[0], "app", 1, 4);
	const char *context = enumerate_history(0);
	for (int i = 1; i <= 3; i++)
		EXPECT_VALUE(send_context(i % 2, "Pull", context), "//wsen:Items",
		             test_format("%d", i));
	EXPECT_STATUS(send_context(1, "Release", context), 200);
	EXPECT_FAULT(send_context(1, "Pull", context), "wsen:InvalidEnumerationContext",
	             "not open");

	context = enumerate_history(0);
	rig_stop(nodes[0]);
	await_log(nodes[1], "n0 has gone");
	EXPECT_FAULT(send_context(1, "Pull", context), "wsen:InvalidEnumerationContext",
	             "has stopped");
}

static void use_queue(int first, int second, int third, const char *fields)
{
	distributor queue = create_queue(nodes[first], anyone, fields);
	subscribe(nodes[second], "app", .notify_url = queue.write_end);
	publish_numbers(nodes[third], "app", first, first);
	EXPECT_STR(rig_event_texts(pull(at(third, queue.own))), test_format("%d", first));
	EXPECT_STATUS(ask_factory(nodes[second], anyone, "GetDistributor", queue.id), 200);
	EXPECT_STATUS(ask_factory(nodes[third], anyone, "DestroyDistributor", queue.id), 200);
	EXPECT_FAULT(ask_factory(nodes[first], anyone, "GetDistributor", queue.id),
	             "w:UnknownDistributor", "");
}

TEST(queues_and_groups_work_across_nodes)
{
	start_nodes("");
	for (int i = 0; i < NODES; i++)
		use_queue(i, (i + 1) % NODES, (i + 2) % NODES, i ? "" : "<Durable>false</Durable>");

	const char *member = reference_field("Member", sink_url(rig_sink()));
	for (int i = 0; i < NODES; i++)
		EXPECT_XPATH(create_group(nodes[i], member).own->reply, "//w:Member/w:Sent = 0");
	distributor group = create_group(nodes[0], "");
	subscribe(nodes[1], "app", .notify_url = group.write_end);
	for (int i = 0; i < NODES; i++) {
		wse_rig_sink *sink = rig_sink();
		const char *fields =
			test_format("%s%s", group.id, reference_field("Member", sink_url(sink)));
		EXPECT_STATUS(ask_factory(nodes[i], anyone, "AddMember", fields), 200);
		publish_numbers(nodes[i], "app", i, i);
		EXPECT_NUMBERS(sink, i, i);
		AWAIT(strtol(shown(&group, "//w:Sent"), NULL, 10) == i + 1);
		EXPECT_STATUS(ask_factory(nodes[(i + 1) % NODES], anyone, "RemoveMember", fields),
		              200);
	}
}

static const wse_rig_message *notify(int index, const char *point, int number)
{
	return wsn_call(nodes[index], point, "wsnt:Notify",
	                test_format("<wsnt:NotificationMessage><wsnt:Message><ex:N>%d</ex:N>"
	                            "</wsnt:Message></wsnt:NotificationMessage>",
	                            number));
}

static const char *messages(int index, const char *point)
{
	return each_message(wsn_call(nodes[index], point, "wsnt:GetMessages", ""), "wsnt:Message");
}

static const char *create_pull_point(int index)
{
	return reference_path(nodes[index],
	                      wsn_call(nodes[index], "/wsman", "wsnt:CreatePullPoint", ""));
}

TEST(pull_points_and_pauses_work_across_nodes)
{
	start_nodes("");
	const char *point = create_pull_point(0);
	for (int i = 0; i < NODES; i++) {
		EXPECT_STATUS(notify((i + 1) % NODES, point, i), 202);
		EXPECT_STR(messages(i, point), test_format("%d", i));
	}
	EXPECT_STATUS(wsn_call(nodes[1], point, "wsnt:DestroyPullPoint", ""), 200);
	EXPECT_WSN_FAULT(wsn_call(nodes[2], point, "wsnt:GetMessages", ""), "ResourceUnknownFault",
	                 "");

	wse_rig_sink *sink = rig_sink();
	const char *sub = reference_path(nodes[0], wsn_subscribe(nodes[0], sink_url(sink), ""));
	for (int i = 0; i < NODES; i++) {
		EXPECT_STATUS(wsn_call(nodes[i], sub, "wsnt:PauseSubscription", ""), 200);
		publish_numbers(nodes[i], "app", i, i);
		EXPECT_JSON(rig_get_json(nodes[(i + 1) % NODES], sub), "state", "'paused'");
		EXPECT_STATUS(wsn_call(nodes[(i + 2) % NODES], sub, "wsnt:ResumeSubscription", ""),
		              200);
		EXPECT_STR(each_message(next_message(sink), "wsnt:Message"), test_format("%d", i));
	}
}

static const char *with_mediator(const mediation *stage)
{
	return mediator_settings(stage, test_format("public_url = %s\n[source faults]\n"
	                                            "linger = 0s\ntimeout = 9999d",
	                                            stage->url));
}

TEST(a_mediators_job_is_put_and_deleted_through_a_node_that_does_not_hold_it)
{
	mediation *front = mediation_new(), back = *front;
	back.url = test_format("http://127.0.0.1:%d", rig_reserve_port());
	start_node(0, test_format("roles = notifier\n%s", with_mediator(&back)));
	start_node(1, test_format("roles = manager\n%s", with_mediator(front)));
	back.rig = nodes[0];
	front->rig = nodes[1];
	AWAIT(is_registered(front) && shards_of(0) == 64);
	EXPECT(!is_registered(&back));

	wse_rig_sink *first = rig_sink(), *second = rig_sink();
	add_job(front, "job", first, "{}");
	add_job(front, "job", second, "{}");
	route_messages(front, "[1]");
	EXPECT_STR(next_message(second)->body, "[1]");
	EXPECT_INT(sink_count(first), 0);

	EXPECT_PROBLEM(call_mediator(&back, "DELETE", "/info_job/job"), 403, "server.roles");
	EXPECT_STATUS(call_mediator(front, "DELETE", "/info_job/job"), 200);
	EXPECT_INT(json_array_size(rig_get_json(nodes[0], "/subscriptions")), 0);
}

TEST(a_notifier_refuses_subscribers_but_serves_what_is_forwarded)
{
	start_node(0, "roles = notifier");
	start_node(1, "roles = manager");
	wse_rig_sub *sub = subscribe(nodes[1], "app");
	const char *path = test_format("/subscriptions/%s", sub->id);
	EXPECT_FAULT(try_subscribe(nodes[0], "app"), "wsman:AccessDenied", "server.roles");
	EXPECT_FAULT(renew(at(0, sub), NULL), "wsman:AccessDenied", "server.roles");
	EXPECT_FAULT(pull(at(0, sub)), "wsman:AccessDenied", "server.roles");
	EXPECT_PROBLEM(try_subscribe_json(nodes[0], JSON_PULLED), 403, "server.roles");
	EXPECT_PROBLEM(rig_http(nodes[0], "DELETE", path), 403, "server.roles");

	publish_numbers(nodes[0], "app", 1, 1);
	EXPECT_STR(rig_event_texts(pull(sub)), "1");
	EXPECT_JSON(rig_get_json(nodes[0], path), "node", "'n0'");
	EXPECT_JSON(rig_get_json(nodes[0], "/subscriptions"), "0.id", "'%s'", sub->id);
	EXPECT_STATUS(rig_http(nodes[0], "GET", "/health"), 200);
	EXPECT_STATUS(rig_http(nodes[0], "PUT", test_format("%s/trace", path), .as.control = true),
	              204);
	EXPECT_STATUS(notify(0, create_pull_point(1), 1), 202);
}

TEST(a_listing_shows_what_only_the_holders_know)
{
	start_holder_and_front("");
	wse_rig_sink *sink = rig_sink();
	sink_answer(sink, .status = 500);
	wse_rig_sub *well = subscribe(nodes[1], "app");
	wse_rig_sub *ill = subscribe(nodes[1], "app", .notify_to = sink);
	publish_numbers(nodes[0], "app", 1, 3);
	EXPECT_STR(rig_event_texts(pull(well)), "1");
	await_log(nodes[0], "sink is down");
	AWAIT(rig_count(well, "sent") == 1);

	for (int i = 0; i < 2; i++) {
		json_t *list = rig_get_json(nodes[i], "/subscriptions?order=trouble");
		EXPECT_JSON(list, "0.id", "'%s'", ill->id);
		EXPECT_JSON(list, "0.state", "'failing'");
		EXPECT_CONTAINS(json_text_at(list, "0.lastError"), "500");
		EXPECT_JSON(list, "1.sent", "1");
		EXPECT_JSON(list, "1.waiting", "2");
		EXPECT_JSON(list, "1.node", "'n0'");
		EXPECT_INT(json_array_size(rig_get_json(nodes[i], "/subscriptions?search=failing")),
		           1);
	}

	freeze(0);
	json_t *list = rig_get_json(nodes[1], "/subscriptions");
	REQUIRE(kill(rig_pid(nodes[0]), SIGCONT) == 0);
	EXPECT_INT(json_array_size(list), 2);
	EXPECT_JSON(list, "0.node", "null");
}
