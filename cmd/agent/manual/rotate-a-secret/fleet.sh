# Stands in for the reader's fleet: a repo with one secret, and web1, which runs its bundles and is also the NATS server.

. "$FIXTURES/set-up-a-fleet/network.sh" || return
fleet_network web1 web1 || return
agent init site && cd site || return
echo 'file("/etc/shop.conf", {content: "password = " + secret("db/password") + "\n", mode: "0600"})' >cookbooks/hello/recipes/default.tengo
export AGENTD_NATS_URL=nats://nats.example.com:4222 AGENTD_NATS_CREDENTIALS=~/.local/state/agentd/fleet/operator.creds
agent secret keygen &&
  echo the-first-password | agent secret set db/password &&
  agent bundle keygen &&
  agent fleet setup &&
  ssh web1 'cat >/etc/nats.conf && systemd-run nats-server --jetstream --store_dir /var/lib/nats -c /etc/nats.conf' \
    <~/.local/state/agentd/fleet/accounts.conf &&
  eventually 'agent fleet init' &&
  ssh web1 agent pause &&
  agent fleet enroll web1 --host web1 --channel shop/production &&
  agent bundle publish --channel shop/production &&
  git init -q && git add -A && git commit -qm 'Start the repo' &&
  ssh web1 'systemctl reload agentd && agent resume' &&
  caught_up web1
