run_list: [shop]
default_attributes:
  shop:
    port: 80
