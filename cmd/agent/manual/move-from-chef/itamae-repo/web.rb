file "/etc/shop/release" do
  content "#{node[:shop][:release]}\n"
  mode "0644"
end
