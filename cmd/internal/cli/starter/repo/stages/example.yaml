# A set of hosts. List your own, and then try `agent push --stage example --sudo --dry-run`.
# With confirm, a host takes a push back by itself unless a new login works afterwards.
confirm: true
hosts:
  - {host: deploy@web1.example.com, name: web1, roles: [web], run_list: ["role[base]"]}
