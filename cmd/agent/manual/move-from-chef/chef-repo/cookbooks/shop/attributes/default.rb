default["shop"]["port"] = 80
default["shop"]["admins"] = %w[ops@example.com]
