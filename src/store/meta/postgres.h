/* postgres.h: the metadata of a cluster: a PostgreSQL database, version 12 or later.
 *
 * Failure   An outage is ST_UNAVAILABLE, and connections are made again as they are needed. No call
 *           waits for a silent server for more than some tens of seconds. A commit whose reply is
 *           lost is settled; it is ST_UNKNOWN_OUTCOME only if the server stays away.
 * Locks     The server ends a transaction that stands idle for five seconds, so that a frozen or
 *           cut-off node holds up the others for no longer.
 * Text      Malformed UTF-8, which PostgreSQL cannot hold, becomes U+FFFD. An index entry holds at
 *           most 2,700 bytes; a longer one is ST_LIMIT.
 */
#pragma once
#include "store/meta/meta.h"

// `url` is libpq's postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE; no error shows its
// password. The database must exist.
MUST_USE status meta_open_postgres(const char *url, meta_store **out, error *err);
