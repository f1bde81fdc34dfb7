// SPDX-License-Identifier: LGPL-2.1-or-later
#include <signal.h>
#include <string.h>

#include "supervisor/debug/packet.h"
#include "unit.h"

static struct packet_reader reader;
static struct packet sent;
static char frame[FRAME_MAX];

/* The protocol's own bytes come often. */
static char random_byte(uint64_t *seed)
{
	uint64_t number = next_random(seed);

	if (number % 2)
		return "$#}*\003+0f"[number / 2 % 8];
	return (char)(number >> 8);
}

static enum packet_news feed(const char *bytes, size_t size)
{
	enum packet_news news = PACKET_NONE;

	while (size--)
		news = packet_read(&reader, *bytes++);
	return news;
}

START_TEST(a_packet_arrives_whole_after_any_noise)
{
	uint64_t seed = _i;
	size_t size = _i ? next_random(&seed) % 300 : PACKET_MAX;

	for (size_t i = next_random(&seed) % 40000; i; i--)
		packet_read(&reader, random_byte(&seed));
	sent = (struct packet){ 0 };
	while (sent.size < size)
		packet_add(&sent, (char[]){ random_byte(&seed) }, 1);
	size = packet_frame(&sent, frame);
	ck_assert_int_eq(feed(frame, size), PACKET_READY);
	ck_assert_uint_eq(reader.packet.size, sent.size);
	ck_assert_mem_eq(reader.packet.text, sent.text, sent.size + 1);

	frame[size - 1] = frame[size - 1] == '0' ? '1' : '0';
	ck_assert_int_eq(feed(frame, size), PACKET_DAMAGED);
}

START_TEST(a_packet_that_is_too_long_is_refused)
{
	packet_read(&reader, '$');
	/* Their checksum is zero. */
	for (int i = 0; i < PACKET_MAX + 256; i++)
		packet_read(&reader, 'a');
	ck_assert_int_eq(feed("#00", 3), PACKET_DAMAGED);
}

START_TEST(numbers_have_64_bits_at_most)
{
	const char *text = "ffffffffffffffff,10000000000000000";
	struct thread_id id;
	uint64_t number;

	ck_assert(take_number(&text, &number, ',') && number == UINT64_MAX);
	ck_assert(!take_number(&text, &number, 0));
	text = "p1f.-1";
	ck_assert(take_thread_id(&text, &id) && id.pid == 31 && !id.tid);
	text = "p80000000.1";
	ck_assert(!take_thread_id(&text, &id));
}

START_TEST(each_signal_has_a_number_of_its_own)
{
	for (int signal = 1; signal < NSIG; signal++)
		ck_assert_int_eq(signal_from_gdb(signal_to_gdb(signal)),
				 signal);
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_packet_arrives_whole_after_any_noise, 0,
			    30);
	tcase_add_test(tests, a_packet_that_is_too_long_is_refused);
	tcase_add_test(tests, numbers_have_64_bits_at_most);
	tcase_add_test(tests, each_signal_has_a_number_of_its_own);
}
