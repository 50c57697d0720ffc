#include "cli/source_flags.h"

#include "base/memory.h"

const flag kafka_flags[] = {
    {"kafka-tls", NULL, "Reach the brokers over TLS"},
    {"kafka-ca", "FILE", "Trust these certificates, in place of the server's system's"},
    {"kafka-certificate", "FILE", "A client certificate to show the brokers"},
    {"kafka-key", "FILE", "Its key"},
    {"sasl-mechanism", "NAME", "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512"},
    {"sasl-username", "NAME", "The user to be at the brokers"},
    {"sasl-password", "SECRET", "Its password; better set as CALVE_SASL_PASSWORD"},
    {0},
};

status add_kafka_settings(invocation *in, json_t *settings, error *err) {
    for (const flag *f = kafka_flags; f->name; f++) {
        const char *value = flag_text(in, f->name);
        SCOPED(buffer_release) buffer contents = {0};
        if (!f->value) {
            value = flag_is_set(in, f->name) ? "true" : NULL;
        } else if (value && *value && text_equal(f->value, "FILE")) {
            TRY(fs_read_file(in->rt->fs, value, MIB, &contents, err));
            value = buffer_text(&contents);
        }
        doc_set_text(settings, f->name, value);
    }
    return OK;
}
