// These only read addresses; nothing is sent anywhere.
#include "net/key_sources.h"
#include "support/check.h"

#include <stdlib.h>

static void an_address_has_the_host_that_is_signed(void **state) {
    (void)state;
    SCOPED(arena_release) arena mem = {0};
    error err;
    http_url url;
    assert_ok(http_url_parse("https://example.invalid:443?a=/b", &mem, &url, &err));
    assert_string_equal(url.host, "example.invalid");
    assert_string_equal(url.path, "/");
    assert_string_equal(url.query, "a=/b");
    assert_ok(http_url_parse("http://[::1]:443/a//b", &mem, &url, &err));
    assert_string_equal(url.host, "[::1]:443");
    assert_string_equal(url.path, "/a//b");
}

static void a_containers_token_stays_off_the_open_network(void **state) {
    (void)state;
    error err;
    assert_ok(container_endpoint_check("https://example.invalid/keys", &err));
    assert_ok(container_endpoint_check("http://127.0.0.2:81/keys", &err));
    assert_ok(container_endpoint_check("http://localhost/keys", &err));
    assert_fails(container_endpoint_check("http://example.invalid/", &err), ST_INVALID, "https");
    assert_fails(container_endpoint_check("http://127.0.0.1.invalid/", &err), ST_INVALID, "https");
    assert_fails(container_endpoint_check("http://localhost:@a.invalid/", &err), ST_INVALID,
                 "user");
}

static void a_server_does_not_take_its_clients_endpoint(void **state) {
    (void)state;
    SCOPED(arena_release) arena mem = {0};
    setenv("AWS_ENDPOINT_URL", "http://calve.invalid", 1);
    unsetenv("AWS_ENDPOINT_URL_STS");
    assert_string_equal(aws_endpoint(&mem, "sts", "eu-west-1"), "http://calve.invalid");
    assert_string_equal(aws_service_endpoint(&mem, "sts", "eu-west-1"),
                        "https://sts.eu-west-1.amazonaws.com");
    setenv("AWS_ENDPOINT_URL_STS", "http://sts.invalid/", 1);
    assert_string_equal(aws_service_endpoint(&mem, "sts", "eu-west-1"), "http://sts.invalid");
    setenv("AWS_ENDPOINT_URL_S3", "http://calve.invalid", 1);
    assert_string_equal(aws_own_endpoint(&mem, "s3", "eu-west-1"),
                        "https://s3.eu-west-1.amazonaws.com");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_has_the_host_that_is_signed),
        cmocka_unit_test(a_containers_token_stays_off_the_open_network),
        cmocka_unit_test(a_server_does_not_take_its_clients_endpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
