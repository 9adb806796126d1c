default["shop"]["port"] = 80
