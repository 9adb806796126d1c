# Gives a test host what the reader's servers already have: a unit for the application, and access to its repository.
# The tag v3 is the bad release.
set -e

cat >/etc/systemd/system/shop.service <<'END'
[Unit]
StartLimitIntervalSec=0
[Service]
User=deploy
WorkingDirectory=/srv/shop/current
ExecStart=/usr/bin/ruby --disable-gems shop.rb
# The restart returns once the port is open, however busy the machine is.
ExecStartPost=/bin/sh -c 'until curl -so /dev/null 127.0.0.1:8080; do sleep 0.1; done'
END
install -d -o deploy /srv/shop

runuser -u deploy -- sh -e <<'END'
# Fixed dates give every host the same commits.
export GIT_AUTHOR_DATE=2026-01-01T00:00:00Z GIT_COMMITTER_DATE=2026-01-01T00:00:00Z
cd
git config --global user.name You
git config --global user.email you@example.com
git config --global "url.$HOME/shop.insteadOf" git@example.com:shop.git
git init -q -b main shop
cd shop
cat >shop.rb <<'RUBY'
require "socket"
version = File.read("version").strip
server = TCPServer.new("127.0.0.1", 8080)
loop do
  client = server.accept
  path = client.gets.to_s.split[1]
  nil until client.gets.to_s.strip.empty?
  status = version == "v3" ? 500 : path == "/ready" && File.exist?("/srv/shop/shared/drained") ? 503 : 200
  client.write("HTTP/1.0 #{status} X\r\n\r\nshop #{version}\n")
  client.close
end
RUBY
for version in v1 v2 v3; do
  echo $version >version
  git add .
  git commit -qm $version
  git tag $version
done
END
