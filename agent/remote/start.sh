# Starts the agent on a host, and fetches it first if need be. script.go puts the variables, say and
# choose before this. It needs a POSIX shell, uname, id, mkdir, head, wc, chmod, mv and rm.
say started
# sudo drops SSH_CONNECTION, so it comes as the first argument. login.go reads it.
export PUSH_SSH_CONNECTION="$1"
shift
if [ -t 0 ]; then say terminal; exit 1; fi
for tool in uname id mkdir head wc chmod mv rm; do
  command -v $tool >/dev/null || { say "lacks $tool"; exit 1; }
done
system=$(uname -sm)
choose "$system" || { say "system $system"; exit 1; }

if [ -n "$push_state" ]; then export AGENTD_STATE_DIR="$push_state"; fi
if [ -n "$push_bin" ]; then :
elif [ -n "$AGENTD_STATE_DIR" ]; then push_bin=$AGENTD_STATE_DIR/push
elif [ "$(id -u)" = 0 ]; then push_bin=/var/lib/agentd/push
else push_bin=${XDG_STATE_HOME:-$HOME/.local/state}/agentd/push
fi
folder=$push_bin/$prefix$digest
[ -d "$folder" ] || (umask 077; mkdir -p "$folder") || { say unwritable; exit 1; }
if [ ! -O "$push_bin" ] || [ ! -O "$folder" ]; then echo "$folder" >&2; say foreign; exit 1; fi

whole() { [ -f "$1" ] && [ $(($(wc -c <"$1"))) = "$size" ]; }
sound() { ! command -v sha256sum >/dev/null || [ "$(sha256sum <"$1")" = "$digest  -" ]; }
if ! whole "$folder/agent"; then
  part=$folder/part.$$
  say "send $index"
  head -c "$size" >"$part" && whole "$part" && sound "$part" && chmod 700 "$part" && mv -f "$part" "$folder/agent" ||
    { rm -f "$part"; say unwritable; exit 1; }
fi
if [ ! -x "$folder/agent" ]; then echo "$folder/agent" >&2; say noexec; exit 1; fi
say "run $index"
exec "$folder/agent" "$@"
