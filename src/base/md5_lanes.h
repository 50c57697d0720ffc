/* md5_lanes.h: the MD5 of several short texts at once, one in each lane of a vector.
 *
 * Each step of MD5 waits for the last, so one text leaves most of a processor idle. Every record
 * of a put needs the hash of its partition key.
 */
#pragma once
#include "base/digest.h"

enum { MD5_LANES = 16 };

// At most MD5_LANES texts, of any length. Those past 55 bytes are hashed singly.
void md5_of_each(const slice *texts, size_t count, uint8_t out[][MD5_BYTES]);
