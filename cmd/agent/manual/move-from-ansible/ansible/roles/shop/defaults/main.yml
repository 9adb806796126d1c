shop_home: /srv/shop
shop_logs: "{{ shop_home }}/log"
shop_port: 80
