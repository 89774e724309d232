"""A temporary certificate authority, with a server and a client certificate."""

import ssl
import subprocess
import tempfile
from pathlib import Path


class Certs:
    """PEM files: `ca`; `server_cert` and `server_key`; `client_cert` and `client_key`.

    The server's certificate is for `names`, and `field` is the one part of each subject. A server that
    runs as another user needs its own copies, from `Server.write`.
    """

    def __init__(self, parent_directory, names="DNS:localhost,IP:127.0.0.1", field="CN"):
        self.field = field
        self.dir = Path(tempfile.mkdtemp(prefix="certs-", dir=parent_directory))
        self.ca, ca_key = self._create_certificate("ca", "-addext", "keyUsage=critical,keyCertSign")
        signed = ["-CA", self.ca, "-CAkey", ca_key, "-addext", "basicConstraints=critical,CA:FALSE"]
        signed += ["-addext", "extendedKeyUsage=serverAuth,clientAuth", "-addext", f"subjectAltName={names}"]
        self.server_cert, self.server_key = self._create_certificate("server", *signed)
        self.client_cert, self.client_key = self._create_certificate("client", *signed)

    def _create_certificate(self, name, *extra):
        cert, key = self.dir / f"{name}.pem", self.dir / f"{name}.key"
        command = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-noenc",
        ]
        command += [
            "-days",
            "30",
            "-subj",
            f"/{self.field}=rimeid-test-{name}",
            "-out",
            cert,
            "-keyout",
            key,
            *extra,
        ]
        subprocess.run(command, check=True, capture_output=True)
        return cert, key

    def context(self):
        """For a test's own connections: trusts the authority and presents the client certificate."""
        context = ssl.create_default_context(cafile=self.ca)
        context.load_cert_chain(self.client_cert, self.client_key)
        return context
