"""The environment that a sandbox gets: the user's, less secrets and ways out."""

import re
from collections.abc import Mapping, Sequence

SECRET = re.compile(r"TOKEN(?!S|IZER)|SECRET|PASSW|CREDENTIAL|(^|_)(API)?KEY($|_)|(^|_)(AUTH|PAT)($|_)", re.I)
OF_A_MODEL = re.compile(
    r"(ANTHROPIC|CLAUDE_CODE|OPENAI|AZURE_OPENAI|CODEX|GEMINI|OPENCODE|OPENROUTER|DEVIN|MISTRAL|GROQ|XAI|DEEPSEEK)_"
    r"|GOOGLE_API_KEY$|AWS_BEARER_TOKEN_BEDROCK$"
)
WAY_OUT = re.compile(
    r"(GH|GITHUB|GITLAB|GLAB|JIRA|LINEAR|SSH|GPG|DBUS|VSCODE)_|GIT_(ASKPASS|SSH|CONFIG_(COUNT|KEY|VALUE|PARAM))"
    r"|(TMUX|TMUX_PANE|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY)$"
)
# These name places that a sandbox does not have.
ELSEWHERE = re.compile(r"XDG_|(TMPDIR|GIT_CONFIG_GLOBAL)$")


def without_credentials(env: Mapping[str, str], allowed: Sequence[str]) -> dict[str, str]:
    def is_withheld(name: str) -> bool:
        return bool(WAY_OUT.match(name) or (SECRET.search(name) and not OF_A_MODEL.match(name)))

    return {name: value for name, value in env.items() if name in allowed or not is_withheld(name)}


def without_pushing(remotes: Sequence[str]) -> dict[str, str]:
    """With no sandbox, these still stop an honest mistake."""
    settings = [
        ("credential.helper", ""),
        *(("url.only-dad-publishes://.pushInsteadOf", url) for url in remotes),
    ]
    variables = {"GIT_CONFIG_COUNT": str(len(settings)), "GH_CONFIG_DIR": "/nonexistent"}
    for number, (key, value) in enumerate(settings):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
