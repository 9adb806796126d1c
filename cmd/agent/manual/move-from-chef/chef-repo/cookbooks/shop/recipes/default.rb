directory "/etc/shop" do
  mode "0755"
end

# A host that has never had a release has no such file.
release = ::File.read("/etc/shop/release").strip rescue "none"

template "/etc/shop/shop.conf" do
  source "shop.conf.erb"
  mode "0644"
  variables(port: node["shop"]["port"], release: release)
  notifies :run, "execute[reload shop]"
end

execute "reload shop" do
  command "touch /run/shop.reload"
  action :nothing
end
