node_name: web1
