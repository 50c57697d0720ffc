"""Signing in, and what a key may see."""

import datetime as dt
import hashlib
import hmac

from playwright.sync_api import expect

from support.access import Role, User, allow, session_keys, trust
from support.browser import MARKUP, PLAIN_HOST
from support.channels import Pipeline, event
from support.network import make_certificate
from support.pipelines import Feed
from support.server import ACCOUNT, KEY_ID, SECRET

STORED = "JSON.stringify([{...sessionStorage}, {...localStorage}, document.cookie])"


def test_signing_in_over_plain_http_with_a_wrong_clock(server, own_tab):
    console = own_tab.open(f"http://{PLAIN_HOST}:{server.port}")
    console.page.clock.set_system_time(dt.datetime(2001, 2, 3))
    assert console.page.evaluate("crypto.subtle === undefined")
    console.field("Access key ID").fill(KEY_ID)
    console.field("Secret access key").fill("wrong")
    console.button("Sign in").click()
    console.says("That is not this key’s secret")

    console.sign_in()
    console.page.reload()
    console.link("Cost").click()
    expect(console.figure("A month on AWS")).to_be_visible()
    assert SECRET not in console.page.evaluate(STORED)
    assert console.context.cookies() == []

    console.page.locator("summary").click()
    console.button("Sign out").click()
    expect(console.field("Secret access key")).to_have_value("")
    assert console.page.evaluate("sessionStorage.length") == 0


def test_signing_in_over_tls_and_http2_with_storage_forbidden(start_server, own_tab, tmp_path):
    certificate, key = make_certificate(tmp_path)
    server = start_server("--tls-cert", certificate, "--tls-key", key)
    own_tab.page.add_init_script("""for (const name of ["sessionStorage", "localStorage"])
        Object.defineProperty(window, name, { get() { throw new DOMException("Denied") } })""")
    console = own_tab.open(server.url).sign_in()
    console.says("Nothing is flowing yet")
    assert console.page.evaluate("performance.getEntries()[0].nextHopProtocol") == "h2"


def test_pasting_a_role_sessions_exports_and_outlasting_them(start_server, tab):
    server = start_server()
    role = Role(server, allow("*"), trusting=trust({"AWS": ACCOUNT}))
    keys = session_keys(server.client("sts").assume_role(RoleArn=role.arn, RoleSessionName="ana"))
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION")
    exports = [f"export {n}='{v}'" for n, v in zip(names, (*keys, "eu-west-1"), strict=True)]
    console = tab.open(server.url)
    console.field("Access key ID").focus()
    console.page.evaluate("text => navigator.clipboard.writeText(text)", "\n".join(exports))
    console.page.keyboard.press("Control+V")
    console.page.keyboard.press("Enter")
    console.says("There is no stream or channel in eu-west-1")

    server.advance_clock(3601)
    console.says("Your session has ended")


def test_a_session_is_renewed_while_its_tab_is_open(start_server, tab):
    server = start_server()
    console = tab.open(server.url).sign_in()
    server.advance_clock(3000)
    console.page.evaluate("""() => {
        const session = JSON.parse(sessionStorage["calve.session"]);
        session.renewAtMs -= 3000e3;
        sessionStorage["calve.session"] = JSON.stringify(session);
    }""")
    console.page.reload()
    console.says("Nothing is flowing yet")
    server.advance_clock(3000)
    console.link("Streams").click()
    console.says("No streams")


def test_no_auth_needs_no_sign_in(start_server, tab):
    server = start_server("--no-auth")
    server.client("kinesis", region="eu-west-1").create_stream(StreamName="abroad", ShardCount=1)
    console = tab.open(server.url)
    console.link("Streams").click()
    console.says("No streams")
    console.page.locator("summary").click()
    console.field("Region").fill("eu-west-1")
    console.field("Region").press("Enter")
    expect(console.link("abroad")).to_be_visible()


def test_under_strict_aws(start_server, tab):
    server = start_server("--strict-aws")
    lake = Pipeline(server).to_table()
    lake.put([event(1, note="strict")])
    lake.flush()
    console = tab.open(server.url).sign_in()
    console.page.get_by_role("link", name=f"{lake.name}.app.events").click()
    console.says("strict")
    console.link("History").click()
    console.says("1 snapshot")
    console.link("Query").click()
    console.button("Run").click()
    console.says("No output location")


def test_a_narrow_key_gets_what_it_may_and_is_told_the_rest(server, tab):
    mine, other = Feed(server).put(event(1, note=MARKUP)), Feed(server).put(event(2))
    user = User(server, allow("kinesis:GetRecords", mine.made["streamArn"]))
    console = tab.open(server.url).sign_in(user.keys)
    console.says("that this key may see")

    console.link("Streams").click()
    console.field("Name of a stream").fill(mine.name)
    console.button("Open").click()
    console.says(MARKUP)

    for address, action in {
        f"/streams/{other.name}": "kinesis:GetRecords",
        mine.table_path: "s3tables:GetTableData",
        f"{mine.table_path}/schema": "s3tables:GetTableMetadataLocation",
        f"/rejected/{mine.name}": "calve:ListDeadLetters",
        "/cost": "calve:GetCost",
    }.items():
        console.go(address)
        console.says(f"{user.arn} is not authorized to perform: {action}")
        expect(console.page.get_by_role("alert").locator("summary")).to_have_text(
            f"It needs {action}"
        )

    user.set_policy(allow("kinesis:Describe*"))
    console.go("/")
    console.says("This key may not see rates or charts")
    expect(console.card(mine.name).locator(".badge")).to_be_visible()
    assert "NaN" not in console.page.locator("main").text_content()

    # One part's denial leaves the others working, and a change of policy holds at once.
    user.set_policy(allow("s3tables:GetTableData"))
    console.go(f"{mine.table_path}/health")
    expect(console.figure("Data files")).to_have_text("1")
    console.says("This key may not see these settings")
    console.button("Run now").click()
    console.says("This key may not run maintenance")

    user.delete_key()
    console.link("Rows").click()
    console.says("Your session has ended")


def test_markup_in_an_address_stays_text(console):
    for section in ("streams", "rejected", "tables/a/b", "sql/a/b"):
        console.go(f"/{section}/{MARKUP.replace('/', '%2F')}")
        console.settle()
        console.says(MARKUP)
    for address in ("/constructor", "/streams/a/constructor", "/%zz"):
        console.go(address)
        console.says("No such page")


def test_the_policy_stops_what_the_console_never_does(server, tab):
    """It also shows that the other tests would notice a violation."""
    console = tab.open(server.url)
    elsewhere = f"http://{PLAIN_HOST}:{server.port}/_calve/health"
    assert console.page.evaluate("url => fetch(url).then(() => false, () => true)", elsewhere)
    assert console.page.evaluate(
        "() => { try { document.body.innerHTML = '<b>' } catch { return true } }"
    )
    assert any("connect-src" in fault for fault in console.faults)
    assert any("TrustedHTML" in fault for fault in console.faults)
    console.faults.clear()


def test_its_hashes_are_right_at_every_padding(console):
    texts = ["é" * (length // 2) + "x" * (length % 2) for length in range(200)]
    digests = console.page.evaluate(
        """async texts => {
            const { hex, hmac, sha256 } = await import("/_calve/console/lib/sha256.js");
            return texts.map(text => [hex(sha256(text)), hex(hmac(text, text))]);
        }""",
        texts,
    )
    assert digests == [
        [hashlib.sha256(text).hexdigest(), hmac.digest(text, text, "sha256").hex()]
        for text in map(str.encode, texts)
    ]
