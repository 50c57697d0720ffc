/* tls.h: the server's side of TLS 1.2 and 1.3, offering HTTP/2 and HTTP/1.1 by ALPN.
 *
 * Threads   An identity may be used by any. A session belongs to one, which must block SIGPIPE.
 */
#pragma once
#include "base/slice.h"

typedef struct tls_identity tls_identity;

// Both files are PEM. The first holds the certificate and then its chain.
MUST_USE status tls_identity_open(const char *certificate_path, const char *key_path,
                                  tls_identity **out, error *err);
// Reads the files again, for new connections. After a failure the old ones stay in use.
MUST_USE status tls_identity_reload(tls_identity *identity, error *err);
void tls_identity_close(tls_identity **identity);

typedef enum {
    TRANSFER_DONE,
    TRANSFER_NEEDS_READ,  // Try again when the socket is readable.
    TRANSFER_NEEDS_WRITE, // Try again, with the same bytes, when it is writable.
    TRANSFER_FINISHED,    // The peer will send no more.
    TRANSFER_NOT_TLS,     // The peer sent plain HTTP.
    TRANSFER_FAILED,
} transfer_result;

typedef struct {
    transfer_result result;
    size_t bytes;
} transfer;

typedef struct tls_session tls_session;

// Borrows a socket that does not block. The first reads make the handshake.
tls_session *tls_session_open(tls_identity *identity, int fd);
transfer tls_read(tls_session *session, uint8_t *into, size_t count);
transfer tls_write(tls_session *session, slice bytes);
bool tls_has_input(const tls_session *session); // Decrypted, and not yet read.
void tls_session_close(tls_session **session);  // Tells the peer, if that needs no wait.
