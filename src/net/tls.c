#include "net/tls.h"

#include "base/memory.h"
#include "base/sync.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

struct tls_identity {
    char *certificate_path;
    char *key_path;
    mutex lock;
    SSL_CTX *context;
};

struct tls_session {
    SSL *ssl;
    bool has_failed;
};

static int choose_protocol(SSL *ssl, const uint8_t **chosen, uint8_t *chosen_bytes,
                           const uint8_t *offered, unsigned offered_bytes, void *unused) {
    (void)ssl;
    (void)unused;
    const slice ours = SLICE("\x02h2\x08http/1.1");
    int result = SSL_select_next_proto((uint8_t **)chosen, chosen_bytes, ours.ptr,
                                       (unsigned)ours.len, offered, offered_bytes);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

static status fail_to_load(error *err, const char *what, const char *path) {
    unsigned long code = ERR_peek_error();
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(code))
        return fail_errno(err, ERR_GET_REASON(code), "cannot read the TLS %s %s", what, path);
    return fail(err, ST_INVALID, "cannot use %s as the TLS %s (PEM, with no passphrase): %s", path,
                what, ERR_reason_error_string(code) ?: "it is malformed");
}

static status load_files(const tls_identity *identity, SSL_CTX *context, error *err) {
    ERR_clear_error();
    SSL_CTX_set_default_passwd_cb_userdata(context, (char *)""); // Never prompt for one.
    if (SSL_CTX_use_PrivateKey_file(context, identity->key_path, SSL_FILETYPE_PEM) != 1)
        return fail_to_load(err, "key", identity->key_path);
    if (SSL_CTX_use_certificate_chain_file(context, identity->certificate_path) != 1)
        return fail_to_load(err, "certificate", identity->certificate_path);
    if (SSL_CTX_check_private_key(context) != 1)
        return fail(err, ST_INVALID, "the TLS key %s does not belong to the certificate %s",
                    identity->key_path, identity->certificate_path);
    return OK;
}

static SSL_CTX *new_context(void) {
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    INVARIANT(context);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20"); // RFC 9113, 9.2.2.
    // HTTP frames its own messages, so a missing close_notify hides nothing.
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF); // Tickets take no memory.
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    return context;
}

status tls_identity_reload(tls_identity *identity, error *err) {
    SSL_CTX *context = new_context();
    status result = load_files(identity, context, err);
    if (failed(result)) {
        SSL_CTX_free(context);
        return result;
    }
    LOCK_SCOPE(&identity->lock);
    SSL_CTX_free(identity->context); // Sessions hold references of their own.
    identity->context = context;
    return OK;
}

status tls_identity_open(const char *certificate_path, const char *key_path, tls_identity **out,
                         error *err) {
    *out = NEW(tls_identity);
    (*out)->certificate_path = memory_copy_text(certificate_path);
    (*out)->key_path = memory_copy_text(key_path);
    status result = tls_identity_reload(*out, err);
    if (failed(result))
        tls_identity_close(out);
    return result;
}

void tls_identity_close(tls_identity **identity) {
    if (!*identity)
        return;
    SSL_CTX_free((*identity)->context);
    memory_free((*identity)->certificate_path);
    memory_free((*identity)->key_path);
    memory_free(*identity);
    *identity = NULL;
}

tls_session *tls_session_open(tls_identity *identity, int fd) {
    tls_session *session = NEW(tls_session);
    LOCK_SCOPE(&identity->lock);
    session->ssl = SSL_new(identity->context);
    INVARIANT(session->ssl && SSL_set_fd(session->ssl, fd) == 1);
    SSL_set_accept_state(session->ssl);
    return session;
}

static transfer outcome(tls_session *session, int returned, size_t bytes) {
    switch (SSL_get_error(session->ssl, returned)) {
    case SSL_ERROR_NONE:
        return (transfer){TRANSFER_DONE, bytes};
    case SSL_ERROR_WANT_READ:
        return (transfer){TRANSFER_NEEDS_READ};
    case SSL_ERROR_WANT_WRITE:
        return (transfer){TRANSFER_NEEDS_WRITE};
    case SSL_ERROR_ZERO_RETURN:
        return (transfer){TRANSFER_FINISHED};
    default:
        session->has_failed = true;
        bool is_http = ERR_GET_REASON(ERR_peek_error()) == SSL_R_HTTP_REQUEST;
        return (transfer){is_http ? TRANSFER_NOT_TLS : TRANSFER_FAILED};
    }
}

transfer tls_read(tls_session *session, uint8_t *into, size_t count) {
    size_t bytes = 0;
    ERR_clear_error();
    int returned = SSL_read_ex(session->ssl, into, count, &bytes);
    return outcome(session, returned, bytes);
}

transfer tls_write(tls_session *session, slice bytes) {
    size_t written = 0;
    ERR_clear_error();
    int returned = SSL_write_ex(session->ssl, bytes.ptr, bytes.len, &written);
    transfer moved = outcome(session, returned, written);
    return moved.result == TRANSFER_FINISHED ? (transfer){TRANSFER_FAILED} : moved;
}

bool tls_has_input(const tls_session *session) {
    return SSL_pending(session->ssl) > 0;
}

void tls_session_close(tls_session **session) {
    tls_session *s = *session;
    if (!s)
        return;
    if (!s->has_failed && SSL_is_init_finished(s->ssl))
        SSL_shutdown(s->ssl);
    SSL_free(s->ssl);
    memory_free(s);
    *session = NULL;
}
