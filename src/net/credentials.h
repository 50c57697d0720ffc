/* credentials.h: AWS keys that may expire, fetched when first needed and renewed in good time.
 *
 * Failure   If a renewal fails while the old keys still hold, they are used.
 * Threads   Any. One thread fetches while the others wait.
 */
#pragma once
#include "net/sigv4.h"

typedef struct credentials credentials;

// Puts its strings in `mem`.
typedef status (*keys_fetcher)(void *context, arena *mem, aws_keys *out, error *err);

credentials *credentials_fixed(const aws_keys *keys); // Copies them.
// `release`, which may be null, is given the context when the credentials are closed.
credentials *credentials_renewed_by(keys_fetcher fetch, void (*release)(void *), void *context);
void credentials_close(credentials **c);

MUST_USE status credentials_get(credentials *c, arena *mem, aws_keys *out, error *err);

// For when a server calls the keys expired. False if no others can be had.
bool credentials_invalidate(credentials *c);

aws_keys aws_keys_copy(const aws_keys *keys, arena *mem);
