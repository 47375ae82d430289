#!/usr/bin/env bash
# Unpacks Debian 13's Arm NN 23.08, with the Python and C library that it needs, into one folder.
# It needs no root and installs nothing. docs/backends/armnn.md describes it.
set -euo pipefail

RELEASE=trixie
PACKAGES=(python3-pyarmnn libarmnn-cpuref-backend33)
KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

fail() { echo "unpack-armnn: $1" >&2; exit 2; }

[[ $# == 1 && $1 != -* ]] || fail "usage: $0 FOLDER"
[[ ! -e $1 || -z $(ls -A "$1") ]] || fail "$1 exists, and is not an empty folder"
[[ -r $KEYRING ]] || fail "this needs Debian's apt-get and its keys, $KEYRING"
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
[[ $mirror ]] || fail "apt knows no Debian mirror; run apt-get update first"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"  # as root, apt downloads under another user
mkdir -p "$work"/{lists/partial,archives/partial,none,root/bin}
echo "deb [signed-by=$KEYRING] $mirror $RELEASE main" > "$work/sources.list"

# The machine's settings, such as its proxy, still apply; its packages, lists and hooks don't.
cat > "$work/apt.conf" <<END
Dir::Etc { SourceList "$work/sources.list"; SourceParts "$work/none"; };
Dir::Etc { Preferences "$work/none/preferences"; PreferencesParts "$work/none"; };
Dir::State { Lists "$work/lists"; Status "/dev/null"; extended_states "$work/states"; };
Dir::Cache "$work";
Dir::Cache::Archives "$work/archives";
Debug::NoLocking "true";
APT { Default-Release ""; Install-Recommends "false"; Get::AllowUnauthenticated "false"; };
Acquire { AllowInsecureRepositories "false"; Languages "none"; };
#clear APT::Update;
END
apt-get -c "$work/apt.conf" -qq update --error-on=any
apt-get -c "$work/apt.conf" -qq install --download-only "${PACKAGES[@]}"
for package in "$work"/archives/*.deb; do dpkg-deb --extract "$package" "$work/root"; done

cat > "$work/root/bin/python" <<'END'
#!/bin/sh
# Debian 13's Python, started by Debian 13's own loader.
usr=$(dirname "$(readlink -f "$0")")/../usr
lib=$(echo "$usr"/lib/*-linux-gnu*)
export PYTHONHOME="$usr" PYTHONNOUSERSITE=1 ARMNN_BACKENDS_PATH="$lib/armnn33"
exec "$lib"/ld-linux*.so.? --library-path "$lib:$lib/blas:$lib/lapack" "$usr/bin/python3" "$@"
END
chmod +x "$work/root/bin/python"
mkdir -p "$1"
mv "$work"/root/* "$1"
echo "Use it as: -b armnn:python=$1/bin/python"
