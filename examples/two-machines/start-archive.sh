#!/bin/sh
# Starts "archive", a kept machine with an SSH server, and gives the job a key
# that opens it and nothing else. Arguments are passed on to jetable.
set -e
cd "$(dirname "$0")"
test -e job/key || ssh-keygen -q -t ed25519 -N '' -C example -f job/key
mkdir -p archive
cd archive

jetable run -d --keep --name archive --network lab "$@" -- sleep infinity
jetable exec archive -- sh -ec '
  mkdir -p ~/.ssh
  cat >~/.ssh/authorized_keys
  test -e /usr/sbin/sshd || { sudo apt-get update -q; sudo apt-get install -qy --no-install-recommends openssh-server; }
  sudo ssh-keygen -A
  sudo systemctl restart ssh
' <../job/key.pub
