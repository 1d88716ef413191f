#!/bin/sh
# Installs or upgrades a wheel, or else this checkout, in /opt/sealegs. Then runs
# `sealegs install-service` from there.
set -eu
umask 022

fail() {
    echo "sealegs: $1" >&2
    exit 1
}

pip_install() {
    "$venv/bin/python" -m pip install --quiet --no-cache-dir --only-binary=:all: "$@" ||
        fail "pip could not install Sealegs. Put right what it says above, then run this again."
}

wheel=''
case ${1-} in
*.whl)
    wheel=$(realpath -e -- "$1" 2>/dev/null) || fail "There is no $1. Copy it from make wheels."
    shift
    ;;
esac

root='' previous='' uninstall=''
for word; do
    case $previous$word in
    -h | --help)
        echo "usage: sudo $0 [WHEEL] [SOURCE...] [--allow NETWORK] [--root DIR] [--uninstall]"
        exit
        ;;
    --root) previous=--root= && continue ;;
    --root=*) root=$(realpath -m -- "${word#--root=}") ;;
    --uninstall) uninstall=yes ;;
    esac
    previous=''
done
[ -z "$previous" ] || fail "--root needs a folder. Name one, or leave it out."
root=${root%/}
venv=$root/opt/sealegs
python=/usr/bin/python3 # one in a home folder would be hidden from the service

# Not `uname -m`: the 32-bit OS boots a 64-bit kernel on a Pi 4 or 5.
[ "$(getconf LONG_BIT)" = 64 ] ||
    fail "numba and LiteRT have no 32-bit builds. Install the 64-bit Raspberry Pi OS."
[ -n "$root" ] || [ "$(id -u)" = 0 ] ||
    fail "Changing the service needs root. Run this again with sudo."
[ -f "$venv/pyvenv.cfg" ] || [ ! -e "$venv" ] ||
    fail "$venv holds something else. Move it away first."

if [ -n "$uninstall" ]; then
    [ -x "$venv/bin/sealegs" ] || fail "Sealegs is not installed in $venv."
else
    $python -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "This needs Python 3.11 or later. Install Raspberry Pi OS 12 (Bookworm) or later."
    $python -c 'import ensurepip' 2>/dev/null ||
        fail "Python cannot make environments. Run: sudo apt install python3-venv"

    echo "Installing into $venv." >&2
    $python -m venv "$venv"
    if [ -n "$wheel" ]; then
        pip_install "$wheel"
        pip_install --force-reinstall --no-deps "$wheel" # pip skips a version that it has
    else
        # pip builds in place, and would leave root's files in the checkout.
        copy=$(mktemp -d)
        trap 'rm -rf "$copy"' EXIT
        tar -C "$(dirname "$(realpath "$0")")/../.." -c --exclude=./build --exclude='./.*' . |
            tar -C "$copy" -x --no-same-owner --no-same-permissions
        pip_install "$copy"
    fi
fi
"$venv/bin/sealegs" install-service "$@"
