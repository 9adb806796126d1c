run_list: []
