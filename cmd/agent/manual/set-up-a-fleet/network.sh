# Stands in for a network on which nats.example.com names a test host. A guide reads this file into its shell.

command -v nats-server openssl >/dev/null || return 77

# fleet_network SERVER NODE... installs the programs, makes a certificate for the server, and lets everyone reach it.
fleet_network() {
  local server=$1 node pid
  shift
  pid=$(ssh -TG "$server" | sed -n 's/^proxycommand nsenter -t \([0-9]*\) .*/\1/p')
  [ -n "$pid" ] || return
  ssh "$server" 'cat >/usr/sbin/nats-server && chmod +x /usr/sbin/nats-server' <"$(command -v nats-server)" || return
  for node; do
    ssh "$node" 'cat >/usr/bin/agent' <"$(command -v agent)" || return
    ssh "$node" 'cat >/etc/systemd/system/agentd.service && chmod +x /usr/bin/agent && ln -s agent /usr/bin/agentd && mkdir /etc/agentd &&
      touch /etc/agentd/agentd.yaml && echo 127.0.0.1 nats.example.com >>/etc/hosts && systemctl start agentd' \
      <"$PROJECT/packaging/systemd/agentd.service" || return
    # Test hosts cannot reach each other, so ssh carries the server's port to the node's loopback.
    if [ "$node" != "$server" ]; then
      nsenter -t "$pid" -n ssh -N -R 4222:127.0.0.1:4222 "$node" &
    fi
  done

  mkdir ~/tls ~/.network
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ~/tls/server.key -out ~/tls/server.pem \
    -subj /CN=nats.example.com -addext subjectAltName=DNS:nats.example.com || return
  cp ~/tls/server.pem ~/tls/ca.pem

  # The reader's agent runs in the server's network, with a private /etc/hosts, so no port of this machine is needed.
  echo 127.0.0.1 localhost nats.example.com >~/.network/hosts
  cat >~/.network/agent <<END
#!/bin/sh
exec nsenter -t $pid -n unshare -m sh -c 'mount --bind $HOME/.network/hosts /etc/hosts && exec "\$@"' sh $(command -v agent) "\$@"
END
  chmod +x ~/.network/agent
  PATH=~/.network:$PATH
}

# eventually COMMAND repeats a line of shell until it succeeds, for a minute at most.
eventually() {
  local end=$((SECONDS + 60))
  until eval "$1" >~/.network/last 2>&1; do
    ((SECONDS < end)) || { cat ~/.network/last; return 1; }
    sleep 0.2
  done
}

# caught_up NODE waits until the node has reported a run of the stable bundle, and is healthy.
caught_up() {
  local digest
  digest=$(agent bundle status --channel shop/production | awk -F '[ ,]+' '$1 == "stable" { print $2 }')
  [ -n "$digest" ] || return
  eventually "agent fleet show $1 | grep $digest && agent fleet status $1 --json | grep $digest && agent fleet status $1 | grep healthy"
}
