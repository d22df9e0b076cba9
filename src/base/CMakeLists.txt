rankcast_module(LIBRARIES Threads::Threads)
