- name: Make the folders
  file: {path: "{{ item }}", state: directory, mode: "0755"}
  loop: [/etc/shop, /srv/shop]

- name: Configure the shop
  template: {src: shop.conf.j2, dest: /etc/shop/shop.conf, mode: "0644"}
  notify: reload shop

- name: Make a session key
  shell: umask 077; head -c 32 /dev/urandom > /etc/shop/key
  args: {creates: /etc/shop/key}
