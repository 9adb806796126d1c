shop_port: 8080
