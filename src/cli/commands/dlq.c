#include "base/calendar.h"
#include "base/map.h"
#include "base/memory.h"
#include "cli/report.h"
#include "cli/row_input.h"
#include "cli/server_connection.h"
#include "format/json/framing.h"

#include <stdio.h>

#define REQUEST_BYTES (2 * MIB)

static const flag replay_flags[] = {
    {"file", "FILE", "Letters as `show` prints them, with their data corrected"},
    {0},
};

static const char *letters_path(const invocation *in, arena *mem, const char *rest) {
    return server_path(mem, "channels", in->operands.items[1],
                       arena_format(mem, "/dead-letters%s", rest));
}

typedef void (*letter_visitor)(void *context, const json_t *letter, arena *mem);

static status each_letter(invocation *in, letter_visitor visit, void *context, error *err) {
    server_connection server;
    TRY(server_connect(in, &server, err));
    SCOPED(buffer_release) buffer query = {0};
    do {
        SCOPED(arena_release) arena mem = {0};
        const char *rest = query.len ? arena_format(&mem, "?%s", buffer_text(&query)) : "";
        server_request request = {.method = "GET", .path = letters_path(in, &mem, rest)};
        json_t *page;
        TRY(server_call(&server, &request, &mem, &page, err));
        const json_t *letters = doc_get(page, "letters");
        for (size_t i = 0; i < json_array_size(letters); i++)
            visit(context, json_array_get(letters, i), &mem);
        query.len = 0;
        http_append_parameter(&query, "cursor", doc_text(page, "cursor"));
    } while (query.len);
    return OK;
}

static void print_summary(void *in, const json_t *letter, arena *mem) {
    (void)mem;
    int64_t arrival_ms = doc_int(letter, "approximateArrivalTimestamp", 0);
    report_line(in, letter, "%s  %s  %s", doc_text_or(letter, "id", ""),
                time_to_text(arrival_ms, TIME_RFC3339).text,
                doc_text(letter, "detail") ?: doc_text_or(letter, "errorCode", ""));
}

static status list(invocation *in, error *err) {
    return each_letter(in, print_summary, in, err);
}

// `context` is null, or the set of the ids that are still wanted.
static void print_whole(void *context, const json_t *letter, arena *mem) {
    if (!context || map_remove(context, slice_text(doc_text(letter, "id"))))
        puts(doc_dump(mem, letter));
}

static status show(invocation *in, error *err) {
    SCOPED(map_release) map wanted = {0};
    for (size_t i = 2; i < in->operands.len; i++)
        set_add(&wanted, slice_text(in->operands.items[i]));
    TRY(each_letter(in, print_whole, wanted.len ? &wanted : NULL, err));
    if (wanted.len)
        return fail(err, ST_NOT_FOUND, "there is no dead letter %.*s",
                    SLICE_ARG(map_next(&wanted, NULL)->key));
    return OK;
}

typedef struct {
    const invocation *in;
    server_connection server;
    json_t *letters; // Those to send next; null for all that there are.
    size_t letter_bytes;
    int64_t asked;
    int64_t tried;
    int64_t delivered;
    int64_t failed_again;
} replayer;

static status send_letters(replayer *r, error *err) {
    SCOPED(arena_release) arena mem = {0};
    json_t *input = doc_keep(&mem, json_object());
    doc_set(input, "letters", json_incref(r->letters));
    server_request request = {
        .path = letters_path(r->in, &mem, "/replay"),
        .input = input,
        .patience_ms = DAY_MS,
        .activity = r->letters ? NULL : "Replaying", // A file shows its own progress.
    };
    json_t *answer;
    TRY(server_call(&r->server, &request, &mem, &answer, err));
    r->asked += (int64_t)json_array_size(r->letters);
    r->tried += doc_int(answer, "letters", 0);
    r->delivered += doc_int(answer, "deliveredRows", 0);
    r->failed_again += doc_int(answer, "deadLetters", 0);
    json_array_clear(r->letters);
    r->letter_bytes = 0;
    return OK;
}

static status add_correction(replayer *r, slice text, error *err) {
    SCOPED(arena_release) arena mem = {0};
    json_t *letter;
    TRY(doc_parse(text, &mem, &letter, err));
    const char *id;
    TRY(doc_need_text(letter, "id", &id, err));
    if (!doc_text(letter, "data") && !doc_text(letter, "rawData"))
        return fail(err, ST_INVALID, "letter %s needs its row as a string in \"data\"", id);
    if (r->letter_bytes && r->letter_bytes + text.len > REQUEST_BYTES)
        TRY(send_letters(r, err));
    json_t *choice = doc_append_object(r->letters);
    doc_set_text(choice, "id", id);
    doc_set_text(choice, "data", doc_text(letter, "data"));
    doc_set_text(choice, "rawData", doc_text(letter, "rawData"));
    r->letter_bytes += text.len;
    return OK;
}

static status add_corrections(replayer *r, row_input *input, json_chunk *chunk, error *err) {
    for (;;) {
        bool found;
        TRY(row_input_next(input, chunk, &found, err));
        if (!found)
            return OK;
        if (chunk->broken)
            return fail(err, ST_INVALID, "%s: %s", row_input_name(input), chunk->broken);
        framing rows = framing_of_chunk(chunk);
        while (framing_next(&rows))
            TRY_IN(add_correction(r, framing_take(&rows).raw, err), err, "%s",
                   row_input_name(input));
    }
}

static status add_file(replayer *r, const char *path, error *err) {
    SCOPED(row_input_close) row_input *input = NULL;
    TRY(row_input_open(r->in->rt, path, false, &input, err));
    json_chunk chunk = {0};
    status result = add_corrections(r, input, &chunk, err);
    buffer_release(&chunk.text);
    return result;
}

static status replay(invocation *in, error *err) {
    replayer r = {in};
    TRY(server_connect(in, &r.server, err));
    const char *path = flag_text(in, "file");
    if (path || in->operands.len > 2)
        r.letters = doc_keep(&in->mem, json_array());
    for (size_t i = 2; i < in->operands.len; i++)
        doc_set(doc_append_object(r.letters), "id", doc_string(slice_text(in->operands.items[i])));
    if (path)
        TRY(add_file(&r, path, err));
    TRY(send_letters(&r, err));
    json_t *result = report_new(in);
    doc_set_int(result, "letters", r.tried);
    doc_set_int(result, "deliveredRows", r.delivered);
    doc_set_int(result, "deadLetters", r.failed_again);
    if (report_as_json(in, result))
        return OK;
    printf("Replayed %s: %s delivered, and %jd failed again.\n",
           format_count(r.tried, "dead letter").text, format_count(r.delivered, "row").text,
           (intmax_t)r.failed_again);
    if (r.asked > r.tried)
        printf("%jd of those given are not dead letters, or no longer.\n",
               (intmax_t)(r.asked - r.tried));
    return OK;
}

static status purge(invocation *in, error *err) {
    server_request request = {.method = "DELETE", .path = letters_path(in, &in->mem, "")};
    json_t *answer;
    TRY(server_call_once(in, &request, &answer, err));
    report_line(in, answer, "Removed %s of dead letters.",
                format_count(doc_int(answer, "objects", 0), "object").text);
    return OK;
}

static const verb verbs[] = {
    {"list", "Print each letter's id, arrival and cause", "CHANNEL", 1, 1, NULL, list},
    {"show", "Print whole letters as JSON Lines", "CHANNEL [ID...]", 1, SIZE_MAX, NULL, show},
    {"replay", "Try letters again", "CHANNEL [ID...]", 1, SIZE_MAX, FLAG_TABLES(replay_flags),
     replay},
    {"purge", "Remove them all", "CHANNEL", 1, 1, NULL, purge},
    {0},
};

const command dlq_command = {
    .name = "dlq",
    .summary = "List, show, replay or purge a channel's dead letters",
    .flags = FLAG_TABLES(report_flags, connection_flags),
    .examples = "calve dlq list clicks\n"
                "calve dlq replay clicks\n"
                "calve dlq show clicks > letters.jsonl\n"
                "calve dlq replay clicks --file letters.jsonl\n",
    .verbs = verbs,
};
