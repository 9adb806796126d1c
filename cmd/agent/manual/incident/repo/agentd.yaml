run_list: ["role[web]"]
