"""The sandbox's server process: moto on a loopback port of the system's choosing."""

import logging
import os
import sys
import threading

from moto.server import ThreadedMotoServer


def serve(ready: int) -> None:
    """Write the port to the descriptor once requests can be answered, then serve until ended."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    os.write(ready, str(server.get_host_and_port()[1]).encode())
    os.close(ready)
    threading.Event().wait()


if __name__ == "__main__":
    serve(int(sys.argv[1]))
