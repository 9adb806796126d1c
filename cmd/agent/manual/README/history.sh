# Makes the repo and the three runs that the README and its picture show. Source it in an empty folder; it ends in the repo.
export AGENTD_STATE_DIR=$PWD/state
cp -r "$FIXTURES/README/site" . && cd site &&
  git init -q && git add -A && git commit -qm "Add the shop" &&
  agent run --once &&
  echo 'debug on;' >>shop.conf && agent run --once &&
  sed -i s/80/8080/ roles/web.yaml && git commit -qam "Move the shop to 8080" &&
  agent run --once
