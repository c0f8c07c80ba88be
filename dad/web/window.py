"""The dashboard as a desktop window."""

import shutil
import subprocess
import sys
from importlib.util import find_spec

from markupsafe import Markup

from dad.errors import DadError
from dad.web import keys

BROWSERS = (
    *("chromium", "chromium-browser", "google-chrome", "brave-browser", "microsoft-edge"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
WEBVIEW = "import sys, webview; webview.create_window('dad', open(sys.argv[1]).read(), width=1360, height=860); webview.start()"  # noqa: E501


def require() -> str:
    """The browser to use; empty for pywebview."""
    if find_spec("webview"):
        return ""
    if browser := next(filter(None, map(shutil.which, BROWSERS)), None):
        return browser
    raise DadError("--window needs pywebview, or Chromium, Chrome, Brave or Edge; without it, open the link")


def show(link: str) -> None:
    """The link goes through a private file, since anyone on the machine can read a command line."""
    if browser := require():
        page = keys.save("open.html", Markup('<meta http-equiv="refresh" content="0;url={}">').format(link))
        command = [browser, f"--app={page.as_uri()}", "--window-size=1360,860"]
    else:
        command = [sys.executable, "-c", WEBVIEW, str(keys.save("open.txt", link))]
    subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
