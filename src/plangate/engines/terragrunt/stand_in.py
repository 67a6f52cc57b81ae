"""Terragrunt starts this in Terraform's place. It hands the call to plangate, and gives back the answer."""

import json
import os
import socket
import sys

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.path.join(os.path.dirname(sys.argv[0]), "socket"))  # noqa: PTH118, PTH120
        connection.sendall(json.dumps([os.getcwd(), sys.argv[1:], dict(os.environ)]).encode() + b"\n")  # noqa: PTH109
        code, out, err = json.loads(connection.makefile("rb").readline() or b'[1, "", ""]')
    sys.stdout.buffer.write(out.encode())
    sys.stderr.buffer.write(err.encode())
    sys.exit(code)
