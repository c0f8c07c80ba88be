#!/bin/sh
# Install tmux 3.6 as `tmux-3.6`, so that the tests can run on it as well as on the system's tmux.
set -eu
mkdir -p "${DAD_TOOLS:-.tools}/bin"
tools=$(cd "${DAD_TOOLS:-.tools}" && pwd)
if [ ! -x "$tools/tmux-3.6/bin/tmux" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "tmux.sh: install micromamba to fetch tmux 3.6" >&2
        exit 1
    fi
    micromamba create -qy -r "$tools/mamba" -p "$tools/tmux-3.6" -c conda-forge 'tmux=3.6a'
fi
ln -sf "$tools/tmux-3.6/bin/tmux" "$tools/bin/tmux-3.6"
