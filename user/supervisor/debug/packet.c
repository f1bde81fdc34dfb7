// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reads and writes packets, and the numbers in them. */
#include "supervisor/debug/packet.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

#define ESCAPE '}'
#define ESCAPE_BIT 0x20
#define CONTROL_C 3

void packet_add(struct packet *packet, const void *bytes, size_t size)
{
	if (size > PACKET_MAX - packet->size) {
		packet->is_too_long = true;
		return;
	}
	memcpy(packet->text + packet->size, bytes, size);
	packet->size += size;
	packet->text[packet->size] = '\0';
}

void packet_add_hex(struct packet *packet, const void *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	for (const uint8_t *byte = bytes; size--; byte++)
		packet_add(packet,
			   (char[]){ digits[*byte / 16], digits[*byte % 16] },
			   2);
}

void packet_printf(struct packet *packet, const char *format, ...)
{
	size_t room = PACKET_MAX - packet->size;
	va_list args;
	int size;

	va_start(args, format);
	size = vsnprintf(packet->text + packet->size, room + 1, format, args);
	va_end(args);
	if ((size_t)size <= room)
		packet->size += size;
	else
		packet->is_too_long = true;
	packet->text[packet->size] = '\0';
}

size_t packet_frame(const struct packet *packet, char frame[FRAME_MAX])
{
	size_t size = 0;
	uint8_t sum = 0;

	frame[size++] = '$';
	for (size_t i = 0; i < packet->size; i++) {
		char byte = packet->text[i];

		if (byte && strchr("$#}*", byte)) {
			frame[size++] = ESCAPE;
			byte ^= ESCAPE_BIT;
		}
		frame[size++] = byte;
	}
	for (size_t i = 1; i < size; i++)
		sum += frame[i];
	return size + sprintf(frame + size, "#%02x", sum);
}

static enum packet_news read_checksum(struct packet_reader *reader, char byte)
{
	uint8_t sum;

	if (!reader->checksum[0]) {
		reader->checksum[0] = (char)(byte ?: '?');
		return PACKET_NONE;
	}
	reader->checksum[1] = byte;
	reader->state = READING_GAP;
	if (hex_decode(reader->checksum, &sum, 1) != 1 || sum != reader->sum ||
	    reader->packet.is_too_long)
		return PACKET_DAMAGED;
	return PACKET_READY;
}

enum packet_news packet_read(struct packet_reader *reader, char byte)
{
	/* No packet holds this byte, so it also ends one that was cut short. */
	if (byte == '$') {
		reader->state = READING_TEXT;
		reader->packet.size = reader->sum = 0;
		reader->packet.text[0] = reader->checksum[0] = '\0';
		reader->packet.is_too_long = false;
		return PACKET_NONE;
	}
	if (reader->state == READING_GAP)
		return byte == CONTROL_C ? PACKET_INTERRUPT : PACKET_NONE;
	if (reader->state == READING_CHECKSUM)
		return read_checksum(reader, byte);
	if (byte == '#') {
		reader->state = READING_CHECKSUM;
		return PACKET_NONE;
	}
	reader->sum += byte;
	if (reader->state == READING_TEXT && byte == ESCAPE) {
		reader->state = READING_ESCAPE;
		return PACKET_NONE;
	}
	if (reader->state == READING_ESCAPE)
		byte ^= ESCAPE_BIT;
	reader->state = READING_TEXT;
	packet_add(&reader->packet, &byte, 1);
	return PACKET_NONE;
}

static int digit_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	digit |= 'a' - 'A';
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

ssize_t hex_decode(const char *hex, void *bytes, size_t room)
{
	size_t size = 0;

	for (; *hex; hex += 2) {
		if (size == room || digit_value(hex[0]) < 0 ||
		    digit_value(hex[1]) < 0)
			return -EINVAL;
		((uint8_t *)bytes)[size++] =
			digit_value(hex[0]) * 16 + digit_value(hex[1]);
	}
	return (ssize_t)size;
}

bool take_number(const char **text, uint64_t *number, char end)
{
	const char *at = *text;

	for (*number = 0; digit_value(*at) >= 0; at++) {
		if (*number >> 60)
			return false;
		*number = *number * 16 + digit_value(*at);
	}
	if (at == *text || (end && *at++ != end))
		return false;
	*text = at;
	return true;
}

static bool take_id(const char **text, pid_t *id)
{
	uint64_t number = 0;

	if (!strncmp(*text, "-1", 2))
		*text += 2;
	else if (!take_number(text, &number, 0) || number > INT_MAX)
		return false;
	*id = (pid_t)number;
	return true;
}

bool take_thread_id(const char **text, struct thread_id *id)
{
	*id = (struct thread_id){ 0 };
	if (**text == 'p') {
		++*text;
		if (!take_id(text, &id->pid))
			return false;
		if (**text != '.')
			return true;
		++*text;
	}
	return take_id(text, &id->tid);
}

unsigned int signal_to_gdb(int signal)
{
	static const uint8_t different[NSIG] = {
		[SIGBUS] = 10,	   [SIGUSR1] = 30, [SIGUSR2] = 31,
		[SIGSTKFLT] = 143, /* "unknown" */
		[SIGCHLD] = 20,	   [SIGCONT] = 19, [SIGSTOP] = 17,
		[SIGTSTP] = 18,	   [SIGURG] = 16,  [SIGIO] = 23,
		[SIGPWR] = 32,	   [SIGSYS] = 12,  [32] = 77,
		[64] = 78,
	};

	/* The other real-time signals, from 33 on, start at 45. */
	return different[signal] ?: signal + (signal > 32 ? 45 - 33 : 0);
}

int signal_from_gdb(uint64_t number)
{
	for (int signal = 1; signal < NSIG; signal++)
		if (signal_to_gdb(signal) == number)
			return signal;
	return 0;
}
