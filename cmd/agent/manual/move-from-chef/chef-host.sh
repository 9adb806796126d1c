# Stands in for a host that Chef looks after: it has the files that chef-repo describes, and Chef's timer.
set -e
mkdir -m 0755 /etc/shop
echo 2.4.1 >/etc/shop/release
printf 'listen 8080\nrelease 2.4.1\nadmin ops@example.com\n' >/etc/shop/shop.conf
chmod 0644 /etc/shop/shop.conf
cd /etc/systemd/system
printf '[Service]\nType=oneshot\nExecStart=/bin/true\n' >chef-client.service
printf '[Timer]\nOnActiveSec=30min\n[Install]\nWantedBy=timers.target\n' >chef-client.timer
systemctl enable --now chef-client.timer
