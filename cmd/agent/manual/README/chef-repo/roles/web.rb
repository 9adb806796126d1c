name "web"
run_list "recipe[shop]"
default_attributes "shop" => { "port" => 8080 }
