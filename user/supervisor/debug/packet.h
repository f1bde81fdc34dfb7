/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_DEBUG_PACKET_H
#define FPMODE_SUPERVISOR_DEBUG_PACKET_H

/* The packets of gdb's remote protocol: "$TEXT#CHECKSUM". */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define PACKET_MAX 16384
#define FRAME_MAX (2 * PACKET_MAX + 5)

/* All zeroes is an empty one. A zero byte always follows the text. */
struct packet {
	size_t size;
	bool is_too_long;
	char text[PACKET_MAX + 1];
};

/* What does not fit is left out. */
void packet_add(struct packet *packet, const void *bytes, size_t size);
void packet_add_hex(struct packet *packet, const void *bytes, size_t size);
void packet_printf(struct packet *packet, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Write it as it is sent, and give that size. */
size_t packet_frame(const struct packet *packet, char frame[FRAME_MAX]);

struct packet_reader {
	enum {
		READING_GAP,
		READING_TEXT,
		READING_ESCAPE,
		READING_CHECKSUM
	} state;
	uint8_t sum;
	char checksum[3];
	struct packet packet;
};

enum packet_news {
	PACKET_NONE,
	PACKET_READY, /* it is in the reader until the next byte */
	PACKET_DAMAGED, /* or too long */
	PACKET_INTERRUPT, /* Ctrl-C, which comes between packets */
};

enum packet_news packet_read(struct packet_reader *reader, char byte);

/* All of @hex as at most @room bytes. Gives their number, or -EINVAL. */
ssize_t hex_decode(const char *hex, void *bytes, size_t room);

/* Take a number of up to 64 bits from *@text, and then @end unless that is zero. */
bool take_number(const char **text, uint64_t *number, char end);

/* In either field, zero stands for any and for all. */
struct thread_id {
	pid_t pid, tid;
};

/* Take "pPID.TID", "pPID" or "TID" from *@text. */
bool take_thread_id(const char **text, struct thread_id *id);

/* The protocol has numbers of its own for signals. Zero stays zero. */
unsigned int signal_to_gdb(int signal);
/* Zero if Linux has none such. */
int signal_from_gdb(uint64_t number);

#endif
