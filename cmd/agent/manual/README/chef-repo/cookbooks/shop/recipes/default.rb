package "nginx"

template "/etc/nginx/conf.d/shop.conf" do
  source "shop.conf.erb"
  notifies :reload, "service[nginx]"
end

service "nginx" do
  action [:enable, :start]
end

Net::HTTP.get(URI("https://deploys.example.com/ping"))
