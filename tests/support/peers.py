"""Test certificates, and third-party servers on loopback."""
import ssl
import subprocess
from pathlib import Path

import pytest
from harness import HOST, TIMEOUT_SECONDS, wait_until

TLS12, TLS13 = ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3
for_each_tls_version = pytest.mark.parametrize("version", [TLS12, TLS13], ids=["1.2", "1.3"])
NEW_KEY_OPTIONS = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
# The subjectAltName and the validity in days of each certificate that the CA signs.
SIGNED_CERTIFICATES = {
    "server": ("DNS:localhost,DNS:inner.test,IP:127.0.0.1,IP:::1", 2),
    "expired": ("DNS:localhost,IP:127.0.0.1", -1),
    "wildcard": ("DNS:*.example.test", 2),
    "client": ("DNS:client.test", 2),
}


class CertificateAuthority:
    """Provides the certificates "ca", "untrusted" (self-signed) and SIGNED_CERTIFICATES, each created on first use."""

    def __init__(self, directory):
        self.directory = directory
        self.ca_path = self.get_cert_path("ca")

    @staticmethod
    def run_openssl(*arguments):
        return subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True, text=True).stdout

    def _create_key_and_cert(self, name, cert_path):
        request = ["req", *NEW_KEY_OPTIONS, "-subj", f"/CN={name}", "-keyout", cert_path.with_suffix(".key")]
        if name == "ca":
            self.run_openssl(*request, "-x509", "-out", cert_path)
        elif name == "untrusted":
            self.run_openssl(*request, "-x509", "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert_path)
        else:
            alt_names, days = SIGNED_CERTIFICATES[name]
            request_path = cert_path.with_suffix(".csr")
            self.run_openssl(*request, "-addext", f"subjectAltName={alt_names}", "-out", request_path)
            signer_options = ["-CA", self.ca_path, "-CAkey", self.get_key_path("ca"), "-copy_extensions", "copy"]
            self.run_openssl("x509", "-req", "-in", request_path, *signer_options, "-days", days, "-out", cert_path)

    def get_cert_path(self, name):
        cert_path = self.directory / f"{name}.crt"
        if not cert_path.exists():
            self._create_key_and_cert(name, cert_path)
        return cert_path

    def get_key_path(self, name):
        return self.get_cert_path(name).with_suffix(".key")

    def get_identity_options(self, name="server"):
        return ["--tls", "--cert", self.get_cert_path(name), "--key", self.get_key_path(name)]

    @property
    def trust_options(self):
        return ["--tls", "--ca", self.ca_path]

    def create_server_context(self, version=TLS13):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.get_cert_path("server"), self.get_key_path("server"))
        context.maximum_version = version
        return context

    def create_client_context(self, version=TLS13):
        context = ssl.create_default_context(cafile=self.ca_path)
        context.maximum_version = version
        return context

    def accept(self, env, sock, version=TLS13):
        """Performs the server handshake on `sock`. A read returns b"" only after a close_notify."""
        return self._wrap_socket(env, self.create_server_context(version), sock, server_side=True)

    def connect(self, env, port, version=TLS13):
        return self._wrap_socket(env, self.create_client_context(version), env.connect(port), server_hostname=HOST)

    @staticmethod
    def _wrap_socket(env, context, sock, **options):
        context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        tls_socket = env.enter_context(context.wrap_socket(sock, suppress_ragged_eofs=False, **options))
        tls_socket.settimeout(TIMEOUT_SECONDS)
        return tls_socket


def start_external_server(env, *arguments, **options):
    """Starts a program with {port} replaced in `arguments`, and waits until it listens, without connecting."""
    # As a proxy, ncat binds the wildcard addresses, so the port must be free on every address.
    port = env.reserve_closed_port("::")
    process = env.spawn(*(str(argument).format(port=port) for argument in arguments), **options)
    process.port = port
    listen_entry = f":{port:04X} 00000000:0000 0A"
    wait_until(
        lambda: process.poll() is not None or listen_entry in Path("/proc/net/tcp").read_text(),
        f"{arguments[0]} to listen",
    )
    assert process.poll() is None, process.read_stderr()
    return process
