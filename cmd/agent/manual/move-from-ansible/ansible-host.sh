# Stands in for a host on which Ansible has run the role shop.
set -e
mkdir -m 0755 /etc/shop /srv/shop
printf '# Ansible managed\nlisten 8080\nlogdir /srv/shop/log\n' >/etc/shop/shop.conf
chmod 0644 /etc/shop/shop.conf
echo key >/etc/shop/key
