#!/bin/sh
# Install the agent CLIs that the tests run, at the versions that they were written against.
# Usage: agents.sh [claude|codex|opencode|pi|gemini|claude-old]...
set -eu
mkdir -p "${DAD_TOOLS:-.tools}/bin"
tools=$(cd "${DAD_TOOLS:-.tools}" && pwd)
PATH=$tools/node/bin:$PATH

# Pi and Gemini need Node 22.19; with an older one, npm quietly picks older releases.
if ! node -e 'const [a, b] = process.versions.node.split("."); process.exit(+(a * 100 + +b < 2219))' 2>/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "agents.sh: install Node 22.19 or newer, or micromamba to fetch it" >&2
        exit 1
    fi
    micromamba create -qy -r "$tools/mamba" -p "$tools/node" -c conda-forge 'nodejs=26'
fi
hash -r
node=$(command -v node)
[ "$node" = "$tools/bin/node" ] || ln -sf "$node" "$tools/bin/node"

[ $# -gt 0 ] || set -- claude codex opencode pi gemini claude-old
for agent; do
    case $agent in
        claude) package=@anthropic-ai/claude-code@2.1.358 ;;
        claude-old) package=@anthropic-ai/claude-code@2.1.100 ;;
        codex) package=@openai/codex@0.177.4 ;;
        opencode) package=opencode-ai@1.19.5 ;;
        pi) package=@earendil-works/pi-coding-agent@1.11.0 ;;
        gemini) package=@google/gemini-cli@0.72.0 ;;
        *) echo "agents.sh: unknown agent $agent" >&2; exit 2 ;;
    esac
    home=$tools/agents/$agent-${package##*@}
    if [ ! -e "$home/installed" ]; then
        mkdir -p "$home"
        npm install --prefix "$home" --no-audit --no-fund --loglevel error "$package"
        touch "$home/installed"
    fi
    ln -sf "$home/node_modules/.bin/${agent%-old}" "$tools/bin/$agent"
done
