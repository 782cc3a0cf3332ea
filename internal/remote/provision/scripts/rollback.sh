# Takes back the hardening that is on trial, without waiting for the timer.

"$lib/rules" rollback
systemctl -q stop jetable-rollback.timer 2>/dev/null || :
