run_list: [shop]
default_attributes:
  shop:
    root: /srv/shop
