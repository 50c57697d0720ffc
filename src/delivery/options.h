/* options.h: the tags that choose a channel's behaviour. They are fixed when the channel is made.
 */
#pragma once
#include "delivery/channel.h"

#define OPTION_PREFIX "calve:"
#define OPTION_DELIMITER "calve:delimiter"
#define OPTION_DESTINATION "calve:destination"
#define OPTION_FORMAT_VERSION "calve:format-version"
#define OPTION_SCHEMA "calve:schema"
#define OPTION_SORT "calve:sort"
#define OPTION_START "calve:start"
#define OPTION_TABLE "calve:table"

// Picks the options out of a new channel's tags, which may be null. Fails as `refuse` does.
MUST_USE status settings_take_options(channel_settings *s, const json_t *tags,
                                      const profile *account, arena *mem, error *err);

static inline bool settings_evolve(const channel_settings *s) {
    return text_equal(doc_text(s->options, OPTION_SCHEMA), "evolve");
}

static inline bool settings_share_table(const channel_settings *s) {
    return text_equal(doc_text(s->options, OPTION_TABLE), "shared");
}

static inline bool settings_pass_gaps(const channel_settings *s) {
    return text_equal(doc_text(s->options, OPTION_START), "resume-with-gap");
}

static inline bool settings_resume(const channel_settings *s) {
    return text_equal(doc_text(s->options, OPTION_START), "resume") || settings_pass_gaps(s);
}

// The name of the stored destination, or null for a table or a bucket of this server.
static inline const char *settings_remote(const channel_settings *s) {
    return doc_text(s->options, OPTION_DESTINATION);
}

// For source_place_at. SOURCE_LATEST for a channel that resumes.
int64_t settings_start_ms(const channel_settings *s);
