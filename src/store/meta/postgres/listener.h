/* listener.h: a thread that hears the cluster's notices on a connection of its own. */
#pragma once
#include "store/meta/postgres/session.h"

#define PG_NOTICE_CHANNEL "calve"

typedef struct pg_listener pg_listener;

// `heard` gets null each time that the connection has been made, the first time too.
pg_listener *pg_listener_open(const pg_server *server, meta_hearer *heard, void *context);
void pg_listener_close(pg_listener **listener);
