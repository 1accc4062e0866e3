"""The effect of SSL_CERT_FILE, SSL_CERT_DIR and the system's OpenSSL policy on TLS."""
import shutil
import ssl

import pytest
from harness import HOST, PIPE, receive_bytes
from hosts import Host
from peers import TLS12


def create_hashed_directory(env, pki, name, certificate):
    (directory := env.directory / name).mkdir()
    shutil.copy(certificate, directory)
    pki.run_openssl("rehash", directory)
    return str(directory)


def write_policy(env, settings):
    text = f"openssl_conf=a\n[a]\nssl_conf=b\n[b]\nsystem_default=c\n[c]\n{settings}\n"
    return {"OPENSSL_CONF": str(env.write_file("policy.cnf", text.encode()))}


def test_ssl_cert_variables_replace_system_store(env, pki):
    host, defaults = Host(env), ssl.get_default_verify_paths()
    trusted = create_hashed_directory(env, pki, "trusted", pki.ca_path)
    other = create_hashed_directory(env, pki, "other", pki.get_cert_path("untrusted"))
    shutil.copy(pki.ca_path, f"{trusted}/ca-certificates.crt")
    host.run(f"mount --bind {trusted} {defaults.openssl_capath}")
    port = host.start("discard", *pki.get_identity_options(), HOST, 0).wait_until_listening().port
    for variables, status in (
        ({}, 0),
        ({"SSL_CERT_FILE": str(pki.get_cert_path("untrusted"))}, 1),
        ({"SSL_CERT_DIR": other}, 1),
        ({"SSL_CERT_DIR": f"{other}:{trusted}"}, 0),
        ({"SSL_CERT_DIR": other, "SSL_CERT_FILE": str(pki.ca_path)}, 0),
    ):
        other_variables = {name: value for name, value in env.variables.items() if not name.startswith("SSL_CERT")}
        env.variables = other_variables | variables
        host.start("connect", "-z", "--tls", HOST, port).expect_exit(status)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
@pytest.mark.parametrize("path", ["missing", "invalid"])
def test_unreadable_store_is_reported_unless_overridden(env, pki, variable, path):
    env.write_file("invalid", b"not PEM")
    port, variables = env.start_server("discard", *pki.get_identity_options()).port, {variable: path}
    assert f"{variable} {path}" in env.expect_error("connect", "--tls", HOST, port, variables=variables, status=1)
    for trust in (pki.trust_options, ["--tls", "--insecure"]):
        env.run("connect", "-z", *trust, HOST, port, variables=variables)


def test_policy_minimum_version_is_enforced(env, pki):
    process, sock = env.start_client("connect", *pki.trust_options, variables=write_policy(env, "MinProtocol=TLSv1.3"))
    with pytest.raises(ssl.SSLError):
        pki.accept(env, sock, TLS12)
    process.expect_exit(1)
    assert "policy" in process.read_stderr()


@pytest.mark.parametrize("suites", ["TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256:TLS_AES_256_GCM_SHA384"])
def test_policy_cipher_suites_are_enforced(env, pki, suites):
    server = env.start_server(
        "discard", *pki.get_identity_options(), variables=write_policy(env, f"Ciphersuites={suites}")
    )
    client = env.start("connect", "-zv", *pki.trust_options, HOST, server.port)
    client.expect_exit()
    assert "TLSv1.3" in client.read_stderr() and "AES_128" not in client.read_stderr()


def test_quit_after_waits_for_client_certificate_verification(env, pki):
    process, sock = env.start_client("connect", "-q0", *pki.trust_options, stdin=PIPE)
    process.stdin.write(b"data")
    process.stdin.close()
    context = pki.create_server_context()
    context.verify_mode = ssl.CERT_REQUIRED
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    server = context.wrap_bio(incoming, outgoing, server_side=True)
    incoming.write(sock.recv(65536))
    with pytest.raises(ssl.SSLWantReadError):
        server.do_handshake()
    sock.sendall(outgoing.read())
    incoming.write(receive_bytes(sock, 1))
    # The kernel acknowledges everything up to close_notify before the server verifies the certificate.
    sock.settimeout(0.3)
    with pytest.raises(TimeoutError):
        while chunk := receive_bytes(sock, 1):
            incoming.write(chunk)
    with pytest.raises(ssl.SSLError):
        server.do_handshake()
    sock.sendall(outgoing.read())
    assert process.wait() == 1 and "client certificate" in process.read_stderr()
