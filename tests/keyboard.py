"""A person at a plain `dad attach`: keys go through a real tmux client, and so through the deck's bindings."""

import os
import subprocess
import threading
from contextlib import suppress

from tests.harness import DAD


class Keyboard:
    def __init__(self, deck, agent):
        self.terminal, theirs = os.openpty()
        name = os.ttyname(theirs)
        self.client = subprocess.Popen(
            [DAD, "attach", agent], env=deck.env, stdin=theirs, stdout=theirs, stderr=theirs
        )
        os.close(theirs)
        self.reader = threading.Thread(target=self.discard_output, daemon=True)
        self.reader.start()
        deck.until(lambda: name in deck.tmux("list-clients", "-F", "#{client_tty}").split())

    def discard_output(self):
        with suppress(OSError):
            while os.read(self.terminal, 1 << 16):
                pass

    def type(self, text):
        os.write(self.terminal, text.encode())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.terminate()
        self.client.wait()
        self.reader.join()
        os.close(self.terminal)
