rankcast_module()
