"""nginx with the example's configuration, in front of two servers of the test's own."""

import contextlib
import os
import re
import subprocess
import time

from tests.helpers.command_line import ROOT
from tests.helpers.local_triton import HOST, free_ports, is_listening


@contextlib.contextmanager
def example_nginx(folder, first, second):
    """Takes the servers' addresses, and gives its own."""
    (port,) = free_ports(1)
    config = (ROOT / "examples/triton/nginx.conf").read_text()
    for theirs, ours in ((8000, first), (8010, second), (8080, f"{HOST}:{port}")):
        config = re.sub(rf"{re.escape(HOST)}:{theirs}\b", ours, config)
    (folder / "nginx.conf").write_text(config)
    # Under root, its workers would become a user who cannot enter the test's folder.
    user = ["-g", "user root;"] if os.geteuid() == 0 else []
    command = ["nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf", *user]
    with subprocess.Popen(command) as nginx:
        try:
            while not is_listening(port):
                assert nginx.poll() is None, "nginx did not start"
                time.sleep(0.02)
            yield f"{HOST}:{port}"
        finally:
            nginx.terminate()
