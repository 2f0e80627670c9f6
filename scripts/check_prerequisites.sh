#!/bin/sh
# Usage: check_prerequisites.sh PYTHON TORCH_BACKEND. Exits with status 2 if the installation cannot succeed.
set -eu
python=${1:-python3}
compiler=${CXX:-c++}

exit_with_error() {
    printf '%s\n' "$@" >&2
    exit 2
}

"$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null || exit_with_error \
    "naocup requires Python 3.14 or newer with the venv module; '$python' is older, incomplete or missing." \
    "Install it with your package manager, pyenv or uv, then run: make PYTHON=/path/to/python3.14 train"

echo 'int main() {}' | $compiler -x c++ -fsyntax-only - 2>/dev/null || exit_with_error \
    "pybullet is built from source and requires a C++ compiler; '$compiler' is missing or does not work." \
    "Debian or Ubuntu: sudo apt install g++. macOS: xcode-select --install"

headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
[ -f "$headers/Python.h" ] || exit_with_error \
    "pybullet is built from source and requires the Python headers; $headers/Python.h is missing." \
    "Install the development package of '$python', such as python3.14-dev."

if [ -z "${2:-}" ] && [ "$(uname -s)" = Linux ] && ! command -v nvidia-smi >/dev/null; then
    echo "No NVIDIA driver was found. 'make TORCH=cpu train' installs torch's CPU build, which is gigabytes smaller."
fi
