#!/bin/sh
# Stands in for ssh: runs the command here, with the host's name in PLACE and a folder of its own.
export PLACE="$1" TMPDIR="$TMPDIR/$1"
shift
mkdir -p "$TMPDIR"
exec sh -c "$*"
