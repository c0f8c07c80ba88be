"""The sandbox on macOS. Untested. Nothing can be mounted there, so git is pointed at the private directory."""

import json
import os
from collections.abc import Iterable

from dad import paths
from dad.sandbox.box import Box
from dad.sandbox.reach import Reach

PROGRAM = "sandbox-exec"
ADVICE = "it comes with macOS, in /usr/bin"
PROBE = ("-p", "(version 1)(allow default)", "true")


def borrowed_objects(box: Box) -> str:
    return os.path.join(box.common, "objects")


def _rule(head: str, places: Iterable[str]) -> str:
    named = [f"(subpath {json.dumps(os.path.realpath(path), ensure_ascii=False)})" for path in places]
    return f"({head} {' '.join(named)})" if named else ""  # With no place it would be about everything.


def arguments(box: Box, reach: Reach) -> list[str]:
    sockets = ["/private/var/run/mDNSResponder", *filter(None, [reach.env.get(paths.PREFIX + "SOCKET")])]
    # The last rule that matches wins.
    profile = [
        "(version 1)(allow default)(deny file-write* appleevent-send lsopen job-creation)",
        "(deny signal)(allow signal (target same-sandbox))",
        "(deny network-outbound (remote unix-socket))",
        _rule("allow network-outbound", sockets),
        _rule("deny file-read-data", [*reach.hidden, box.common]),
        _rule("allow file-read*", [*reach.read, *reach.write, box.top]),
        _rule("allow file-write*", ["/dev", *reach.write, *[box.top] * (box.access != "read")]),
        _rule("deny file-read-data file-write*", [box.common]),
        _rule("allow file-read*", [box.private_git, borrowed_objects(box)]),
        _rule("deny file-write*", [os.path.join(box.top, ".git"), *box.guarded]),
        _rule("allow file-write*", [box.private_git] * (box.access == "commit")),
    ]
    git_dir = os.path.join(box.private_git, box.worktree_record)
    variables = (f"GIT_DIR={git_dir}", f"GIT_WORK_TREE={box.top}", f"TMPDIR={box.shared('caches')}")
    return ["-p", "\n".join(profile), "/usr/bin/env", *variables]
