- name: reload shop
  command: touch /run/shop.reload
