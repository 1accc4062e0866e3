"""TLS with third-party clients and servers: OpenSSL, curl, ncat and socat."""
import pytest
from harness import HOST, MIB, PIPE, assert_same, make_random_bytes
from peers import TLS12, TLS13, for_each_tls_version, start_external_server
from streams import write_stdin

OPENSSL_FLAG = {TLS12: "-tls1_2", TLS13: "-tls1_3"}

DATA = make_random_bytes(MIB)


@for_each_tls_version
def test_openssl_s_client(env, pki, version):
    listener = env.start_server("listen", "-N", *pki.get_identity_options(), stdin=env.open_input(DATA))
    checks = ["-CAfile", pki.ca_path, "-verify_return_error", "-verify_ip", HOST, OPENSSL_FLAG[version]]
    assert_same(env.spawn("openssl", "s_client", "-quiet", *checks, f"{HOST}:{listener.port}").expect_exit(), DATA)
    listener.expect_exit()


@for_each_tls_version
def test_openssl_s_server(env, pki, version):
    arguments = ["-cert", pki.get_cert_path("server"), "-key", pki.get_key_path("server")]
    arguments += ["-CAfile", pki.ca_path, "-Verify", 1]
    server = start_external_server(
        env, "openssl", "s_server", "-WWW", OPENSSL_FLAG[version], *arguments, "-accept", HOST + ":{port}"
    )
    env.write_file("page", DATA)
    client_arguments = ["connect", "-C", *pki.get_identity_options("client"), "--ca", pki.ca_path, HOST, server.port]
    assert_same(env.run(*client_arguments, stdin=b"GET /page HTTP/1.0\n\n").partition(b"\r\n\r\n")[2], DATA)


@pytest.mark.parametrize("max_version", ["1.2", "1.3"])
def test_curl_client(env, pki, max_version):
    listener = env.start_server("listen", *pki.get_identity_options(), stdin=PIPE)
    arguments = ["--noproxy", "*", "-sS", "--tls-max", max_version, "--cacert", pki.ca_path]
    curl = env.spawn("curl", "-q", *arguments, f"https://{HOST}:{listener.port}/")
    assert listener.stdout.readline() == b"GET / HTTP/1.1\r\n"
    write_stdin(listener, b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
    assert curl.expect_exit() == b"ok"
    listener.expect_exit()


@pytest.mark.parametrize("client", ["ncat --ssl {0} {1}", "socat -t30 - OPENSSL:{0}:{1},cafile={2}"])
def test_third_party_client_sends_file(env, pki, client):
    # ncat sends no close_notify.
    listener = env.start_server("listen", *pki.get_identity_options(), *["--tls-allow-eof"] * client.startswith("ncat"))
    env.spawn(*client.format(HOST, listener.port, pki.ca_path).split(), stdin=env.open_input(DATA))
    assert_same(listener.expect_exit(), DATA)


@pytest.mark.parametrize(
    "server",
    [
        "ncat -l --recv-only --ssl --ssl-cert {0} --ssl-key {1} 127.0.0.1 {{port}}",
        "socat -u OPENSSL-LISTEN:{{port}},bind=127.0.0.1,reuseaddr,verify=0,cert={0},key={1} -",
    ],
    ids=["ncat", "socat"],
)
def test_third_party_server_receives_file(env, pki, server):
    peer = start_external_server(env, *server.format(pki.get_cert_path("server"), pki.get_key_path("server")).split())
    arguments = ["--tls-allow-eof"] * server.startswith("ncat")
    process = env.start("connect", *pki.trust_options, *arguments, HOST, peer.port, stdin=env.open_input(DATA))
    assert_same(peer.expect_exit(), DATA)
    process.expect_exit()
